! TALP's region calls, served by popmeter: see dlb_talp.h and popmeter_talp(3).
! Valid in fixed and in free form. The including unit must use iso_c_binding.

      character(len=*), parameter :: DLB_GLOBAL_REGION_NAME = 'Global'
      type(c_ptr), parameter :: DLB_GLOBAL_REGION = c_null_ptr
      type(c_ptr), parameter :: DLB_MPI_REGION = c_null_ptr
      type(c_ptr), parameter :: DLB_IMPLICIT_REGION = c_null_ptr
      integer(c_intptr_t), parameter :: DLB_GLOBAL_REGION_INT = 0
      integer(c_intptr_t), parameter :: DLB_LAST_OPEN_REGION_INT = 1
      integer, parameter :: DLB_MONITOR_NAME_MAX = 128

      type, bind(c) :: dlb_monitor_t
        type(c_ptr) :: name_
        integer(c_int) :: num_cpus, num_omp_threads
        integer(c_int) :: num_measurements, num_resets
        real(c_float) :: avg_cpus
        integer(c_int64_t) :: start_time, stop_time, elapsed_time
        integer(c_int64_t) :: useful_time, mpi_time
        integer(c_int64_t) :: mpi_worker_idle_time
        integer(c_int64_t) :: omp_load_imbalance_time
        integer(c_int64_t) :: omp_serialization_time
        integer(c_int) :: num_gpus
        integer(c_int64_t) :: cycles, instructions
        integer(c_int64_t) :: num_mpi_calls, num_omp_parallels
        integer(c_int64_t) :: num_omp_tasks, num_gpu_runtime_calls
        integer(c_int64_t) :: omp_scheduling_time, gpu_runtime_time
        integer(c_int64_t) :: gpu_useful_time, gpu_communication_time
        integer(c_int64_t) :: gpu_inactive_time
      end type

      type, bind(c) :: dlb_pop_metrics_t
        character(kind=c_char) :: name(DLB_MONITOR_NAME_MAX)
        integer(c_int) :: num_cpus, num_omp_threads
        integer(c_int) :: num_mpi_ranks, num_nodes
        real(c_float) :: avg_cpus
        integer(c_int64_t) :: num_measurements, elapsed_time
        integer(c_int64_t) :: useful_time, mpi_time
        integer(c_int64_t) :: mpi_worker_idle_time
        integer(c_int64_t) :: omp_load_imbalance_time
        integer(c_int64_t) :: omp_serialization_time
        real(c_double) :: min_mpi_normd_proc, min_mpi_normd_node
        real(c_float) :: parallel_efficiency, mpi_parallel_efficiency
        real(c_float) :: mpi_communication_efficiency, mpi_load_balance
        real(c_float) :: mpi_load_balance_in, mpi_load_balance_out
        real(c_float) :: omp_parallel_efficiency, omp_load_balance
        real(c_float) :: omp_scheduling_efficiency
        real(c_float) :: omp_serialization_efficiency
        integer(c_int) :: num_gpus
        real(c_double) :: cycles, instructions
        integer(c_int64_t) :: num_mpi_calls, num_omp_parallels
        integer(c_int64_t) :: num_omp_tasks, num_gpu_runtime_calls
        integer(c_int64_t) :: omp_scheduling_time, gpu_runtime_time
        integer(c_int64_t) :: gpu_useful_time, gpu_communication_time
        integer(c_int64_t) :: gpu_inactive_time
        integer(c_int64_t) :: max_gpu_useful_time, max_gpu_active_time
        real(c_float) :: device_offload_efficiency
        real(c_float) :: gpu_parallel_efficiency, gpu_load_balance
        real(c_float) :: gpu_communication_efficiency
        real(c_float) :: gpu_orchestration_efficiency
      end type

      type, bind(c) :: dlb_node_metrics_t
        character(kind=c_char) :: name(DLB_MONITOR_NAME_MAX)
        integer(c_int) :: node_id, processes_per_node
        integer(c_int64_t) :: total_useful_time, total_mpi_time
        integer(c_int64_t) :: max_useful_time, max_mpi_time
        real(c_float) :: parallel_efficiency, communication_efficiency
        real(c_float) :: load_balance
      end type

      interface
        function DLB_MonitoringRegionGetGlobal()                        &
     &      bind(c, name='popmeter_talp_global')
          use iso_c_binding
          type(c_ptr) :: DLB_MonitoringRegionGetGlobal
        end function

        function DLB_MonitoringRegionGetImplicit()                      &
     &      bind(c, name='popmeter_talp_global')
          use iso_c_binding
          type(c_ptr) :: DLB_MonitoringRegionGetImplicit
        end function

        function DLB_MonitoringRegionRegister(name)
          use iso_c_binding
          character(len=*), intent(in) :: name
          type(c_ptr) :: DLB_MonitoringRegionRegister
        end function

        function DLB_MonitoringRegionStart(handle)                      &
     &      bind(c, name='popmeter_talp_start')
          use iso_c_binding
          type(c_ptr), value :: handle
          integer(c_int) :: DLB_MonitoringRegionStart
        end function

        function DLB_MonitoringRegionStop(handle)                       &
     &      bind(c, name='popmeter_talp_stop')
          use iso_c_binding
          type(c_ptr), value :: handle
          integer(c_int) :: DLB_MonitoringRegionStop
        end function

        function DLB_MonitoringRegionReset(handle)                      &
     &      bind(c, name='popmeter_talp_reset')
          use iso_c_binding
          type(c_ptr), value :: handle
          integer(c_int) :: DLB_MonitoringRegionReset
        end function

        function DLB_MonitoringRegionReport(handle)                     &
     &      bind(c, name='popmeter_talp_report')
          use iso_c_binding
          type(c_ptr), value :: handle
          integer(c_int) :: DLB_MonitoringRegionReport
        end function

        function DLB_MonitoringRegionUpdate()                           &
     &      bind(c, name='popmeter_talp_update')
          use iso_c_binding
          integer(c_int) :: DLB_MonitoringRegionUpdate
        end function

        function DLB_TALP_CollectPOPMetrics(monitor, pop_metrics)       &
     &      bind(c, name='popmeter_talp_collect_2')
          use iso_c_binding
          import :: dlb_pop_metrics_t
          type(c_ptr), value :: monitor
          type(dlb_pop_metrics_t), intent(out) :: pop_metrics
          integer(c_int) :: DLB_TALP_CollectPOPMetrics
        end function

        function DLB_TALP_CollectPOPNodeMetrics(monitor, node_metrics)  &
     &      bind(c, name='popmeter_talp_collect_node')
          use iso_c_binding
          import :: dlb_node_metrics_t
          type(c_ptr), value :: monitor
          type(dlb_node_metrics_t), intent(out) :: node_metrics
          integer(c_int) :: DLB_TALP_CollectPOPNodeMetrics
        end function

        function DLB_TALP_QueryPOPNodeMetrics(name, node_metrics)       &
     &      bind(c, name='popmeter_talp_query_node')
          use iso_c_binding
          import :: dlb_node_metrics_t
          character(kind=c_char), intent(in) :: name(*)
          type(dlb_node_metrics_t), intent(out) :: node_metrics
          integer(c_int) :: DLB_TALP_QueryPOPNodeMetrics
        end function

        function DLB_TALP_Attach() bind(c, name='popmeter_talp_attach')
          use iso_c_binding
          integer(c_int) :: DLB_TALP_Attach
        end function

        function DLB_TALP_Detach() bind(c, name='popmeter_talp_detach')
          use iso_c_binding
          integer(c_int) :: DLB_TALP_Detach
        end function

        function DLB_TALP_GetNumCPUs(ncpus)                             &
     &      bind(c, name='popmeter_talp_cpus')
          use iso_c_binding
          integer(c_int), intent(out) :: ncpus
          integer(c_int) :: DLB_TALP_GetNumCPUs
        end function
      end interface
