! The step of stencil.c with fixed counts, through each of MPI's Fortran modules.

subroutine steps_with_mpi(comm, steps) bind(c)
  use iso_c_binding, only: c_int
  use mpi
  implicit none
  integer(c_int), value :: comm, steps
  integer, parameter :: peers = 26, cells = 4096
  integer :: grid
  integer :: requests(2*peers)
  integer :: step, tag, p, error
  double precision, save :: field(cells)

  grid = comm
  do step = 1, steps
    do tag = 1, 2
      do p = 1, peers
        call MPI_Irecv(field, cells, MPI_DOUBLE_PRECISION, p, tag, grid, requests(p), error)
      end do
      do p = 1, peers
        call MPI_Isend(field, ishft(1, 3*mod(p, 3)), MPI_DOUBLE_PRECISION, p, tag, grid, &
                       requests(peers + p), error)
      end do
      call MPI_Waitall(2*peers, requests, MPI_STATUSES_IGNORE, error)
    end do
    call MPI_Allreduce(MPI_IN_PLACE, field, 1, MPI_DOUBLE_PRECISION, MPI_SUM, grid, error)
  end do
end subroutine

subroutine steps_with_mpi_f08(comm, steps) bind(c)
  use iso_c_binding, only: c_int
  use mpi_f08
  implicit none
  integer(c_int), value :: comm, steps
  integer, parameter :: peers = 26, cells = 4096
  type(MPI_Comm) :: grid
  type(MPI_Request) :: requests(2*peers)
  integer :: step, tag, p, error
  double precision, save :: field(cells)

  grid%MPI_VAL = comm
  do step = 1, steps
    do tag = 1, 2
      do p = 1, peers
        call MPI_Irecv(field, cells, MPI_DOUBLE_PRECISION, p, tag, grid, requests(p), error)
      end do
      do p = 1, peers
        call MPI_Isend(field, ishft(1, 3*mod(p, 3)), MPI_DOUBLE_PRECISION, p, tag, grid, &
                       requests(peers + p), error)
      end do
      call MPI_Waitall(2*peers, requests, MPI_STATUSES_IGNORE, error)
    end do
    call MPI_Allreduce(MPI_IN_PLACE, field, 1, MPI_DOUBLE_PRECISION, MPI_SUM, grid, error)
  end do
end subroutine
