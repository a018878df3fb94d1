! One parallel region that outlasts MPI, in which only one of two threads works.
program whole_run
  use mpi
  use omp_lib
  implicit none
  integer :: error, provided, round
  double precision :: from

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  !$omp parallel num_threads(2) private(round, from)
  do round = 1, 4
    !$omp master
    from = omp_get_wtime()
    do while (omp_get_wtime() - from < 0.1d0)
    end do
    !$omp end master
    !$omp barrier
  end do
  !$omp master
  call MPI_Finalize(error)
  !$omp end master
  !$omp end parallel
end program
