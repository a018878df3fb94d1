! Three rounds of a wildcard receive and a send of 12 bytes.
program ring
  use mpi_f08
  implicit none
  integer :: rank, round, out(3) = 0, in(3)
  type(MPI_Request) :: request

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do round = 1, 3
    call MPI_Irecv(in, 3, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, request)
    call MPI_Send(out, 3, MPI_INTEGER, 1 - rank, round, MPI_COMM_WORLD)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end do
  call MPI_Finalize()
end program
