! popmeter: regions from code, and efficiency metrics while the job runs. See popmeter(3).
!
! The module holds only declarations, so a program links with -lpopmeter alone. With a compiler
! that cannot read the installed popmeter.mod, compile this file first.
module popmeter
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_int32_t, c_int64_t, c_null_ptr, &
                                         c_ptr, c_size_t
  implicit none
  private :: c_double, c_int, c_int32_t, c_int64_t, c_null_ptr, c_ptr, c_size_t
  private :: popmeter_f_region, popmeter_f_region_get, popmeter_f_error_string

  integer, parameter :: POPMETER_NAME_MAX = 127
  integer, parameter :: POPMETER_REGIONS_MAX = 1024

  integer, parameter :: POPMETER_OK = 0
  integer, parameter :: POPMETER_OFF = 1
  integer, parameter :: POPMETER_ERR_ARGUMENT = -1
  integer, parameter :: POPMETER_ERR_NAME = -2
  integer, parameter :: POPMETER_ERR_LIMIT = -3
  integer, parameter :: POPMETER_ERR_NOT_OPEN = -4
  integer, parameter :: POPMETER_ERR_TOO_EARLY = -5
  integer, parameter :: POPMETER_ERR_FINALIZED = -6
  integer, parameter :: POPMETER_ERR_ABSENT = -7
  integer, parameter :: POPMETER_ERR_MISMATCH = -8
  integer, parameter :: POPMETER_ERR_MPI = -9

  type, bind(c) :: popmeter_region_t
    type(c_ptr) :: handle = c_null_ptr
  end type

  ! popmeter_collect(3) describes the components.
  type, bind(c) :: popmeter_metrics_t
    integer(c_size_t) :: size = 216
    real(c_double) :: parallel = 0, mpi_parallel = 0, load_balance = 0
    real(c_double) :: load_balance_in_node = 0, load_balance_between_nodes = 0
    real(c_double) :: communication = 0
    real(c_double) :: openmp_parallel = 0, openmp_serial = 0, openmp_load_balance = 0
    real(c_double) :: elapsed_s = 0, useful_mean_s = 0, useful_min_s = 0, useful_max_s = 0
    real(c_double) :: mpi_mean_s = 0, own_useful_s = 0
    integer(c_int64_t) :: instances = 0
    integer(c_int32_t) :: ranks = 0, nodes = 0, threads = 0, busiest_rank = 0
    real(c_double) :: computing = 0, computing_mean_s = 0, blocked_mean_s = 0, runnable_mean_s = 0
    real(c_double) :: kernel_mean_s = 0, file_io_mean_s = 0, file_bytes = 0, file_calls = 0
  end type

  ! Trailing blanks are no part of a name.
  interface popmeter_region
    function popmeter_f_region(name) result(region)
      import
      character(len=*), intent(in) :: name
      type(popmeter_region_t) :: region
    end function
  end interface

  interface popmeter_region_get
    function popmeter_f_region_get(name, region) result(code)
      import
      character(len=*), intent(in) :: name
      type(popmeter_region_t), intent(out) :: region
      integer(c_int) :: code
    end function
  end interface

  interface popmeter_error_string
    subroutine popmeter_f_error_string(code, text)
      import
      integer(c_int), intent(in) :: code
      character(len=*), intent(out) :: text
    end subroutine
  end interface

  interface
    integer(c_int) function popmeter_region_begin(region) bind(c)
      import
      type(popmeter_region_t), value :: region
    end function

    integer(c_int) function popmeter_region_end(region) bind(c)
      import
      type(popmeter_region_t), value :: region
    end function

    integer(c_int) function popmeter_region_reset(region) bind(c)
      import
      type(popmeter_region_t), value :: region
    end function

    integer(c_int) function popmeter_collect(region, metrics) bind(c)
      import
      type(popmeter_region_t), value :: region
      type(popmeter_metrics_t), intent(inout) :: metrics
    end function

    integer(c_int) function popmeter_collect_interval(region, metrics) bind(c)
      import
      type(popmeter_region_t), value :: region
      type(popmeter_metrics_t), intent(inout) :: metrics
    end function

    ! With mpi_f08, pass comm%MPI_VAL.
    integer(c_int) function popmeter_collect_comm(region, comm, metrics) &
        bind(c, name="popmeter_f_collect_comm")
      import
      type(popmeter_region_t), value :: region
      integer(c_int), value :: comm
      type(popmeter_metrics_t), intent(inout) :: metrics
    end function

    integer(c_int) function popmeter_collect_comm_interval(region, comm, metrics) &
        bind(c, name="popmeter_f_collect_comm_interval")
      import
      type(popmeter_region_t), value :: region
      integer(c_int), value :: comm
      type(popmeter_metrics_t), intent(inout) :: metrics
    end function

    integer(c_int) function popmeter_poll(region, metrics) bind(c)
      import
      type(popmeter_region_t), value :: region
      type(popmeter_metrics_t), intent(inout) :: metrics
    end function

    integer(c_int) function popmeter_poll_node(region, metrics) bind(c)
      import
      type(popmeter_region_t), value :: region
      type(popmeter_metrics_t), intent(inout) :: metrics
    end function

    integer(c_int) function popmeter_status() bind(c)
      import
    end function
  end interface
end module
