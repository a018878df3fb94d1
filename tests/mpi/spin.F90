! Two seconds of nothing but polls. The binding has to convert each of the many requests.
program spin
#ifdef F08
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(32)
#else
  use mpi
  implicit none
  integer :: requests(32)
#endif
  integer :: values(32), i, e
  logical :: done
  double precision :: started

  call MPI_Init(e)
  do i = 1, 32
    call MPI_Irecv(values(i), 1, MPI_INTEGER, 0, i, MPI_COMM_WORLD, requests(i), e)
  end do
  started = MPI_Wtime()
  do while (MPI_Wtime() - started < 2)
    do i = 1, 5000
      call MPI_Testall(32, requests, done, MPI_STATUSES_IGNORE, e)
    end do
    do i = 1, 20000
      call MPI_Test(requests(1), done, MPI_STATUS_IGNORE, e)
    end do
  end do
  do i = 1, 32
    call MPI_Cancel(requests(i), e)
  end do
  call MPI_Waitall(32, requests, MPI_STATUSES_IGNORE, e)
  call MPI_Finalize(e)
end program
