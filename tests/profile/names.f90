! Works in a module's procedure, in a library's C++ and on one of two OpenMP threads.
module heat
  implicit none
contains
  subroutine diffuse(rounds)
    integer, intent(in) :: rounds
    integer, volatile :: left
    left = rounds
    do while (left > 0)
      left = left - 1
    end do
  end subroutine
end module

program names
  use mpi
  use heat
  use omp_lib
  implicit none
  interface
    subroutine in_plugin() bind(c)
    end subroutine
  end interface
  integer :: error, provided, rank, i
  integer(8) :: began, now, rate
  double precision :: from

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  if (rank == 1) then
    do i = 1, 50
      call in_plugin()
    end do
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) then ! for long enough that the sampler finds the new thread
      call system_clock(began, rate)
      now = began
      do while (now - began < rate / 3)
        call diffuse(10000000)
        call system_clock(now)
      end do
    end if
    !$omp end parallel
    from = omp_get_wtime()
    do i = 1, 4000000
      if (omp_get_wtime() < from) stop
    end do
  end if
  call MPI_Bcast(i, 1, MPI_INTEGER, 1, MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program
