! The same calls through each Fortran binding. Build with -DF08, -DMODULE or neither (mpif.h).
program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(F08)
  type(MPI_Request) :: request
  type(MPI_Comm) :: copy
#else
#if !defined(MODULE)
  include 'mpif.h'
#endif
  integer :: request, copy
#endif
  integer :: rank, step, total(3), got(3), ierror
  logical :: found

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
  do step = 1, 5
    total = rank + 1
    call MPI_Barrier(copy, ierror)
    call MPI_Allreduce(MPI_IN_PLACE, total, 3, MPI_INTEGER, MPI_SUM, copy, ierror)
    if (total(3) /= 3) error stop 'wrong sum'
    call MPI_Irecv(got, 3, MPI_INTEGER, 1 - rank, 0, copy, request, ierror)
    call MPI_Send(total, 2, MPI_INTEGER, 1 - rank, 0, copy, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call MPI_Iprobe(1 - rank, 9, copy, found, MPI_STATUS_IGNORE, ierror)
  end do
  call MPI_Comm_free(copy, ierror)
  call MPI_Finalize(ierror)
end program
