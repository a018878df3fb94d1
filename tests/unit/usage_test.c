/* A node's sums over its steps, with a made-up clock. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "reporter/delivery/job/usage.h"

#define assert_near(a, b) assert_float_equal(a, b, 1e-4)

static struct pm_step_usage srun(uint32_t tasks)
{
    return (struct pm_step_usage){.kind = PM_STEP_SRUN, .nodes = 2, .tasks = tasks, .leads = true};
}

static void overlapping_steps_add_up_and_successive_ones_do_not(void **state)
{
    struct pm_node_usage node = {0};
    struct pm_step_usage a = srun(1), b = srun(2), c = srun(2);

    (void)state;
    pm_usage_begin(&node, &a, 100);
    pm_usage_begin(&node, &b, 102);
    pm_usage_update(&node, &a, (struct pm_step_reading){.cpu_s = 4, .memory = 100}, 104);
    pm_usage_update(&node, &b, (struct pm_step_reading){.cpu_s = 4, .memory = 50}, 104);
    pm_usage_end(&node, &a, 0, 104);
    pm_usage_update(&node, &b, (struct pm_step_reading){.cpu_s = 12, .memory = 60}, 108);
    pm_usage_end(&node, &b, 0, 108);
    pm_usage_begin(&node, &c, 120);
    pm_usage_update(&node, &c,
                    (struct pm_step_reading){.cpu_s = 2, .memory = 0, .peak_memory = 140}, 121);
    pm_usage_end(&node, &c, 0, 121);

    assert_near(node.cpu_s, 18);
    assert_near(node.busy_s, 9);
    assert_near(node.peak_memory_bytes, 150);
    assert_near(node.peak_cores, 3);
    assert_near(node.peak_tasks, 3);
    assert_int_equal(node.steps, 3);
    assert_int_equal(node.short_steps, 2);
    assert_int_equal(node.step_nodes, 6);
    assert_int_equal(node.steps_running, 0);
}

static void a_scripts_earlier_peak_is_not_added_to_a_steps(void **state)
{
    struct pm_node_usage node = {0};
    struct pm_step_usage script = {.kind = PM_STEP_BATCH}, step = srun(1);

    (void)state;
    pm_usage_begin(&node, &script, 0);
    pm_usage_update(&node, &script,
                    (struct pm_step_reading){.cpu_s = 1, .memory = 5, .peak_memory = 900}, 1);
    pm_usage_begin(&node, &step, 1);
    pm_usage_update(&node, &step,
                    (struct pm_step_reading){.cpu_s = 1, .memory = 800, .peak_memory = 800}, 2);
    pm_usage_update(&node, &script,
                    (struct pm_step_reading){.cpu_s = 1, .memory = 5, .peak_memory = 900}, 2);
    assert_near(node.peak_memory_bytes, 900);
    assert_near(node.script_core_s, 1);
}

static void two_threads_on_one_core_count_as_one(void **state)
{
    struct pm_node_usage node = {0};
    struct pm_step_usage step = {.kind = PM_STEP_SRUN, .cpus = 4, .cores = 2};

    (void)state;
    pm_usage_begin(&node, &step, 0);
    pm_usage_update(&node, &step, (struct pm_step_reading){.cpu_s = 40}, 10);
    pm_usage_update(&node, &step, (struct pm_step_reading){.cpu_s = 50}, 20);
    assert_int_equal(node.threads_per_core, 2);
    assert_near(node.cpu_s, 50);
    assert_near(node.core_s, 30);
}

static void a_reading_that_has_lost_a_process_takes_nothing_back(void **state)
{
    struct pm_node_usage node = {0};
    struct pm_step_usage step = srun(1);

    (void)state;
    pm_usage_begin(&node, &step, 0);
    pm_usage_update(
        &node, &step,
        (struct pm_step_reading){.cpu_s = 10, .memory = 7, .peak_memory = 7, .oom_kills = 1}, 10);
    pm_usage_update(&node, &step, (struct pm_step_reading){.cpu_s = 0}, 11);
    pm_usage_update(
        &node, &step,
        (struct pm_step_reading){.cpu_s = 12, .memory = 7, .peak_memory = 7, .oom_kills = 1}, 12);
    assert_near(node.cpu_s, 12);
    assert_int_equal(node.oom_kills, 1);
}

static void a_running_step_is_extended_at_its_pace(void **state)
{
    struct pm_node_usage node = {0};
    struct pm_step_usage step = srun(2);

    (void)state;
    pm_usage_begin(&node, &step, 0);
    pm_usage_update(&node, &step, (struct pm_step_reading){.cpu_s = 100}, 50);
    assert_near(pm_usage_due(&step), 55);
    pm_usage_extend(&node, 54);
    assert_near(node.cpu_s, 108);
    assert_near(node.busy_s, 54);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlapping_steps_add_up_and_successive_ones_do_not),
        cmocka_unit_test(a_scripts_earlier_peak_is_not_added_to_a_steps),
        cmocka_unit_test(two_threads_on_one_core_count_as_one),
        cmocka_unit_test(a_reading_that_has_lost_a_process_takes_nothing_back),
        cmocka_unit_test(a_running_step_is_extended_at_its_pace),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
