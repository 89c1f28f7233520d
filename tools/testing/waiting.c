// On a GPU the test has a stream of its own, and the host polls it from another. The emulator runs one thing
// at a time, so there the test calls the host.
#include "testing/waiting.h"

#include "bounds/bounds.h"
#include "emulator/host_call.h"
#include "frame/memory.h"

struct service {
    struct test_run *run;
    unsigned served;
    kjit_status status; // Of the request that ended the test.
    const char *error;
};

static kjit_status read_channel(struct test_run *run) {
    return kjit_test_copy(run, &run->channel, run->channel_address, sizeof run->channel);
}

static kjit_status answer_request(struct test_run *run) {
    struct kjit_test_answer answer;
    TRY(read_channel(run));
    if (run->channel.__failure_count) return EXPECTATION_FAILED;
    TRY(kjit_test_serve(run, &answer));
    TRY(kjit_bounds_refresh(run->device));
    return kjit_test_copy(run, ON_DEVICE(run, __answers), &answer, sizeof answer);
}

// Serves the test's request, if it has posted a new one.
static kjit_status poll_once(void *context) {
    struct service *service = context;
    struct test_run *run = service->run;
    unsigned number;
    TRY(kjit_test_copy(run, &number, ON_DEVICE(run, __posted), sizeof number));
    if (number == service->served) return KJIT_OK;
    service->served = number;
    service->status = answer_request(run);
    if (service->status != KJIT_OK) {
        service->error = kjit_text(&run->arena, "%s", kjit_last_error());
        number = KJIT_TEST_STOP;
    }
    return kjit_test_copy(run, ON_DEVICE(run, __replied), &number, sizeof number);
}

static kjit_status run_on_emulator(struct service *service) {
    struct test_run *run = service->run;
    kjit_emulator_on_host_call(run->device, poll_once, service);
    kjit_status status = kjit_launch_kernel(run->test, &run->shape);
    kjit_emulator_on_host_call(run->device, NULL, NULL);
    return status;
}

static kjit_status poll_until_done(struct service *service, kjit_stream *own) {
    struct test_run *run = service->run;
    TRY(kjit_launch_kernel(run->test, KJIT_CONFIG(.threads = {1}, .stream = own)));
    for (bool is_done = false;;) {
        TRY(kjit_stream_query(run->device, own, &is_done));
        if (is_done) return KJIT_OK;
        TRY(poll_once(service));
    }
}

static kjit_status run_on_gpu(struct service *service) {
    struct test_run *run = service->run;
    kjit_stream *own;
    kjit_test_load_kernels(run);
    TRY(kjit_stream_create(run->device, &own));
    kjit_status status = kjit_stream_create(run->device, &run->stream);
    if (status == KJIT_OK) status = poll_until_done(service, own);
    // So that a fault reads the same, whichever call met it first.
    if (status == KJIT_ERROR_CONTEXT_LOST) (void)kjit_stream_wait(run->device, own);
    const char *error = kjit_text(&run->arena, "%s", kjit_last_error());
    kjit_stream_destroy(run->stream);
    kjit_stream_destroy(own);
    run->stream = NULL;
    return status == KJIT_OK ? status : FAIL(status, "%s", error);
}

// What the emulator has found comes with the last wait, and a failed request may be the result of it.
static kjit_status conclude(struct service *service) {
    struct test_run *run = service->run;
    const bool was_refused = service->status != KJIT_OK && service->status != EXPECTATION_FAILED;
    kjit_status status = read_channel(run);
    if (status == KJIT_OK)
        return was_refused ? FAIL(service->status, "%s", service->error)
                           : kjit_test_failures(run->image, &run->channel);
    const char *findings = kjit_text(&run->arena, "%s", kjit_last_error());
    if (was_refused) return FAIL(status, "%s\n%s", service->error, findings);
    if (kjit_test_failures(run->image, &run->channel) == KJIT_OK) return status;
    return FAIL(status, "%s\n%s", kjit_last_error(), findings);
}

kjit_status kjit_test_run_waiting(struct test_run *run) {
    struct service service = {.run = run};
    const bool is_emulator = kjit_device_describe(run->device)->kind == KJIT_DEVICE_EMULATOR;
    run->channel = (struct kjit_test_channel){.__running = true, .__waits = true};
    TRY(kjit_test_copy(run, run->channel_address, &run->channel, sizeof run->channel));
    run->waits = true;
    kjit_status status = is_emulator ? run_on_emulator(&service) : run_on_gpu(&service);
    run->waits = false;
    if (service.status == KJIT_ERROR_CONTEXT_LOST) return FAIL(service.status, "%s", service.error);
    TRY(status);
    return conclude(&service);
}
