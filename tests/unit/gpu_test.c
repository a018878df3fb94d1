/* From Slurm's numbers to devices, and the sums of the readings on a made-up clock. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "reporter/gpu/choose.h"
#include "reporter/gpu/usage.h"

enum { MIG = -PM_GPU_PARTITIONED, NONE = -PM_GPU_NOT_FOUND };

static struct pm_gpu_inventory inventory;
static struct pm_gpu_usage usage;

/* Four of NVIDIA's, whose minor numbers are not in NVML's order. */
static void make_inventory(int divided)
{
    static const int minors[] = {2, 0, 10, 1};

    inventory = (struct pm_gpu_inventory){.count = 4};
    for (int i = 0; i < 4; i++) {
        struct pm_gpu_device *device = &inventory.devices[i];

        snprintf(device->file, sizeof device->file, "nvidia%d", minors[i]);
        snprintf(device->label.uuid, sizeof device->label.uuid, "GPU-a%d", i);
        device->fault = i == divided ? PM_GPU_PARTITIONED : PM_GPU_OK;
        device->slices = i == divided ? 3 : 0;
    }
}

static void slurms_numbers_lead_to_the_right_devices(void **state)
{
    static const struct {
        struct pm_gpu_allocation allocation;
        int divided, wanted[2]; /* NVML's indexes, or faults */
    } cases[] = {
        {{"0,1", "0,1", "/dev/nvidia0,/dev/nvidia1", PM_GRES_AS_LISTED}, -1, {1, 3}},
        {{"0,1", NULL, "/dev/nvidia10,/dev/nvidia7", PM_GRES_AS_LISTED}, -1, {2, NONE}},
        {{"1,2", NULL, "/dev/tty0,/dev/tty1", PM_GRES_AS_LISTED}, -1, {1, NONE}},
        {{"0,3", NULL, "", PM_GRES_BY_VENDOR}, -1, {0, 3}},
        {{"0,1", NULL, "/dev/nvidia1,/dev/nvidia2", PM_GRES_BY_VENDOR}, -1, {0, 3}},
        {{"2,3", NULL, "", PM_GRES_BY_FILE}, -1, {0, 2}},
        {{"3,4", NULL, "", PM_GRES_BY_VENDOR}, 1, {MIG, 2}},
        {{"0,1", "GPU-a3,MIG-77", "", PM_GRES_BY_VENDOR}, -1, {3, MIG}},
    };
    struct pm_gpu_choice choice;

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        make_inventory(cases[i].divided);
        pm_gpu_choose_allocated(&choice, &inventory, &cases[i].allocation);
        assert_int_equal(choice.count, 2);
        for (int gpu = 0; gpu < 2; gpu++) {
            const struct pm_gpu_chosen *chosen = &choice.gpus[gpu];

            assert_int_equal(chosen->fault ? -(int)chosen->fault
                                           : chosen->device - inventory.devices,
                             cases[i].wanted[gpu]);
        }
    }
}

static const struct pm_gpu_use *begin(void)
{
    usage.magic = 0;
    pm_gpu_usage_begin(&usage, 1000, 0);
    return pm_gpu_usage_place(&usage, 0, 0);
}

static void read_for(int seconds, struct pm_gpu_reading reading)
{
    for (int i = 0; i < seconds; i++)
        pm_gpu_usage_add(&usage, &reading, usage.updated + 1);
}

static void a_week_keeps_its_sums_and_its_course(void **state)
{
    enum { DAY = 86400 };
    const struct pm_gpu_use *gpu = begin();
    double in_bins = 0;

    (void)state;
    read_for(DAY, (struct pm_gpu_reading){.busy = 0.5, .memory_bytes = 8, .energy_j = NAN});
    read_for(6 * DAY, (struct pm_gpu_reading){.power_w = 10, .energy_j = NAN});
    assert_true(gpu->busy_s == DAY / 2.0 && gpu->last_busy == DAY && gpu->first_busy == 0);
    assert_true(gpu->energy_j == 60.0 * DAY && gpu->peak_memory_bytes == 8);
    for (int i = 0; i < PM_GPU_BINS; i++) {
        in_bins += gpu->bins[i].busy_s;
        assert_int_equal(gpu->bins[i].busy_s > 0, i * usage.bin_s < DAY);
    }
    assert_true(in_bins == gpu->busy_s);
}

static void an_energy_counter_may_start_again(void **state)
{
    static const double counter[] = {5000, 5100, 20, 120};
    const struct pm_gpu_use *gpu = begin();

    (void)state;
    for (int i = 0; i < 4; i++)
        read_for(1, (struct pm_gpu_reading){.power_w = 100, .energy_j = counter[i]});
    assert_true(gpu->energy_j == 400);
}

static void silence_is_not_measured_and_a_pause_between_steps_is(void **state)
{
    const struct pm_gpu_use *gpu = begin();
    const struct pm_gpu_reading busy = {.busy = 1};

    (void)state;
    read_for(10, busy);
    pm_gpu_usage_add(&usage, &busy, 1070); /* the driver has hung for a minute */
    read_for(10, busy);
    assert_true(pm_gpu_usage_extend(&usage, 1081));
    usage.sampling = false;
    pm_gpu_usage_begin(&usage, 2000, 0);
    read_for(10, busy);
    assert_true(gpu->busy_s == 31 && gpu->unmeasured_s == 60 && gpu->fault == PM_GPU_SILENT);
    pm_gpu_usage_begin(&usage, 2110, 0); /* the last sampler was killed */
    assert_true(gpu->busy_s == 31 && gpu->unmeasured_s == 160);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurms_numbers_lead_to_the_right_devices),
        cmocka_unit_test(a_week_keeps_its_sums_and_its_course),
        cmocka_unit_test(an_energy_counter_may_start_again),
        cmocka_unit_test(silence_is_not_measured_and_a_pause_between_steps_is),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
