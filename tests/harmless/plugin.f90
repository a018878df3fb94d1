! plugin.c in Fortran.
subroutine start() bind(c)
  use mpi
  integer :: error
  call MPI_Init(error)
end subroutine

subroutine barriers(count) bind(c)
  use iso_c_binding, only: c_int
  use mpi
  integer(c_int), value :: count
  integer :: i, error
  do i = 1, count
    call MPI_Barrier(MPI_COMM_SELF, error)
  end do
end subroutine

subroutine finish() bind(c)
  use mpi
  integer :: error
  call MPI_Finalize(error)
end subroutine
