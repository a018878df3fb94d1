! known.c in Fortran.
program known
  use mpi_f08
  use popmeter
  implicit none
  type(popmeter_region_t) :: solve, next
  type(popmeter_metrics_t) :: m
  character(len=200) :: padded = "nächste"
  character(len=8) :: scale_text
  double precision :: work_scale = 1, worked = 0, solving(2) = 0, late(2)
  integer :: rank, i

  solve = popmeter_region("solve")
  call expect(popmeter_region_get(padded, next), POPMETER_OK)
  call get_environment_variable("TEST_WORK_SCALE", scale_text) ! see work.h
  if (scale_text /= "") read (scale_text, *) work_scale
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call expect(popmeter_status(), POPMETER_OK)
  call expect(popmeter_region_begin(solve), POPMETER_OK)
  call expect(popmeter_region_end(solve), POPMETER_OK)
  call expect(popmeter_region_reset(solve), POPMETER_OK)
  do i = 1, 3
    call step(merge(5, 0, rank == 0))
    call expect(popmeter_region_begin(solve), POPMETER_OK)
    solving = solving - [worked, now()]
    call step(merge(8, 40, rank == 0))
    solving = solving + [worked, now()]
    call expect(popmeter_region_end(solve), POPMETER_OK)
  end do
  print '(a, i2, 2f12.6)', "solve", rank, solving
  call expect(popmeter_collect(solve, m), POPMETER_OK)
  call show("solve")
  call expect(popmeter_poll(solve, m), POPMETER_OK)
  call show("own")
  call expect(popmeter_poll_node(solve, m), POPMETER_OK)
  call show("node")
  ! Nobody has entered it since, which must raise no floating-point exception.
  call expect(popmeter_collect_interval(solve, m), POPMETER_OK)
  call expect(m%ranks, 0)
  call expect(popmeter_collect_comm(solve, MPI_COMM_NULL%MPI_VAL, m), POPMETER_ERR_ARGUMENT)

  call expect(popmeter_region_begin(next), POPMETER_OK)
  call step(merge(30, 0, rank == 0))
  call expect(popmeter_collect_comm(next, MPI_COMM_WORLD%MPI_VAL, m), POPMETER_OK)
  late = -[worked, now()]
  call step(60)
  late = late + [worked, now()]
  call expect(popmeter_collect_comm_interval(next, MPI_COMM_WORLD%MPI_VAL, m), POPMETER_OK)
  call expect(popmeter_region_end(next), POPMETER_OK)
  print '(a, i2, 2f12.6)', "late", rank, late
  call show("late")
  call MPI_Finalize()

contains

  double precision function now()
    integer(8) :: count, rate
    call system_clock(count, rate)
    now = dble(count) / dble(rate)
  end function

  subroutine step(ms)
    integer, intent(in) :: ms
    double precision :: from
    from = now()
    do while (now() - from < ms * 1d-3 * work_scale)
    end do
    worked = worked + now() - from
    call MPI_Barrier(MPI_COMM_WORLD)
  end subroutine

  subroutine expect(got, wanted)
    integer, intent(in) :: got, wanted
    if (got /= wanted) error stop "unexpected code"
  end subroutine

  subroutine show(tag)
    character(len=*), intent(in) :: tag
    print '(*(g0))', "got ", tag, " ", rank, " parallel=", m%parallel, " load_balance=", &
      m%load_balance, " communication=", m%communication, " elapsed_s=", m%elapsed_s, &
      " own_useful_s=", m%own_useful_s, " instances=", m%instances, " ranks=", m%ranks, &
      " busiest_rank=", m%busiest_rank
  end subroutine
end program
