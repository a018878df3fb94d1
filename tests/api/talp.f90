! Written for TALP: it uses nothing of popmeter's.
program talp
  use iso_c_binding
  use mpi
  implicit none
  include 'dlbf.h'
  include 'dlbf_talp.h'
  type(c_ptr) :: handle
  type(dlb_monitor_t), pointer :: monitor
  type(dlb_pop_metrics_t) :: m
  type(dlb_node_metrics_t) :: node
  character(len=8) :: scale_text
  double precision :: work_scale = 1, started, from, worked = 0, elapsed
  integer :: rank, i, ierr

  call get_environment_variable("TEST_WORK_SCALE", scale_text) ! see work.h
  if (scale_text /= "") read (scale_text, *) work_scale
  call MPI_Init(ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierr)
  if (DLB_MonitoringRegionStart(DLB_MonitoringRegionGetGlobal()) /= DLB_NOUPDT) error stop 1
  if (DLB_MonitoringRegionStart(DLB_MonitoringRegionGetImplicit()) /= DLB_NOUPDT) error stop 1
  handle = DLB_MonitoringRegionRegister("solve")
  if (DLB_MonitoringRegionReset(handle) /= DLB_SUCCESS) error stop 2
  started = MPI_Wtime()
  do i = 1, 3
    if (DLB_MonitoringRegionStart(handle) /= DLB_SUCCESS) error stop 3
    from = MPI_Wtime()
    do while (MPI_Wtime() - from < (0.008d0 + 0.032d0 * rank) * work_scale)
    end do
    worked = worked + MPI_Wtime() - from
    call MPI_Barrier(MPI_COMM_WORLD, ierr)
    if (DLB_MonitoringRegionStop(handle) /= DLB_SUCCESS) error stop 4
  end do
  elapsed = MPI_Wtime() - started
  call c_f_pointer(handle, monitor)
  if (monitor%num_measurements /= 3 .or. monitor%num_resets /= 1) error stop 5
  if (monitor%useful_time < 0.99d9 * worked) error stop 6
  if (DLB_MonitoringRegionReport(handle) /= DLB_SUCCESS) error stop 7
  if (DLB_TALP_CollectPOPMetrics(handle, m) /= DLB_SUCCESS) error stop 8
  if (m%device_offload_efficiency /= 0 .or. monitor%gpu_useful_time /= 0) error stop 9
  if (DLB_TALP_CollectPOPNodeMetrics(handle, node) /= DLB_SUCCESS) error stop 10
  print '(*(g0, 1x))', "node", rank, node%processes_per_node, node%load_balance, &
    node%total_useful_time * 1d-9
  print '(a, i2, 2f12.6)', "solve", rank, worked, elapsed
  print '(*(g0))', "got solve ", rank, " parallel=", m%parallel_efficiency, " load_balance=", &
    m%mpi_load_balance, " communication=", m%mpi_communication_efficiency, " openmp_parallel=", &
    m%omp_parallel_efficiency, " elapsed_s=", m%elapsed_time * 1d-9, " useful_s=", &
    m%useful_time * 1d-9, " instances=", m%num_measurements, " ranks=", m%num_mpi_ranks, &
    " nodes=", m%num_nodes
  call MPI_Finalize(ierr)
end program
