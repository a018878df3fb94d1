! Marks a phase, and asks how well it ran.
!
!     mpifort regions.f90 -o regions $(pkg-config --cflags --libs popmeter)
!     popmeter run -- mpiexec -n 2 ./regions
program regions
  use mpi
  use popmeter
  implicit none
  type(popmeter_region_t) :: solve
  type(popmeter_metrics_t) :: metrics
  character(len=80) :: reason
  double precision :: until
  integer :: rank, step, code, ierr

  solve = popmeter_region("solve")
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  do step = 1, 10
    code = popmeter_region_begin(solve)
    until = MPI_Wtime() + 0.005d0 * (rank + 1)
    do while (MPI_Wtime() < until)
    end do
    call MPI_Barrier(MPI_COMM_WORLD, ierr)
    code = popmeter_region_end(solve)
  end do

  code = popmeter_collect(solve, metrics)
  if (rank == 0 .and. code == POPMETER_OK) then
    print '(a, f4.2)', "solve: load balance ", metrics%load_balance
  else if (rank == 0) then
    call popmeter_error_string(code, reason)
    print '(2a)', "no metrics: ", trim(reason)
  end if
  call MPI_Finalize(ierr)
end program
