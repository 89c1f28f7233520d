// Each calling thread talks over a channel of its own, so the pool needs no thread, and its lock is held
// only while a job is handed in.
#include "worker/pool.h"

#include "base/log.h"
#include "base/os/fork.h"
#include "worker/connection.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

// A server may end, when idle or by a signal, just as it is given a job.
enum { ATTEMPTS = 3, CANCEL_WAIT_MS = 5000 };

struct pool_request {
    struct pool_request *next;
    const struct pool_job *job;
    int channel;
    unsigned generation; // Of the server that it went to.
    struct packet packet;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct connection server;
static unsigned generation;
static struct pool_request *calls; // Those whose channels are open.

// A child's copies would keep the server and its jobs from seeing the parent end.
static void drop_connections(void) {
    kjit_connection_drop(&server);
    for (; calls; calls = calls->next) close(calls->channel);
}

HOLD_ACROSS_FORK_THEN(lock, drop_connections)

// A thread that is still compiling as the program ends must not be handed an error. Its job ends with it.
__attribute__((destructor)) static void end_server(void) {
    if (pthread_mutex_trylock(&lock) != 0) return;
    if (!calls) kjit_connection_close(&server);
    pthread_mutex_unlock(&lock);
}

// Waits while the socket is full. Any other failure shows as the end of the channel.
static void tell_server(enum packet_kind kind, struct bytes body, int fd) {
    while (!kjit_packet_send(server.socket, kind, body, fd) && errno == EAGAIN)
        kjit_socket_ready(server.socket, POLLOUT, -1);
}

static kjit_status hand_in(struct pool_request *call) {
    const struct pool_job *job = call->job;
    bool is_open = kjit_connection_is_open(&server);
    if (!is_open || !kjit_digest_equal(server.setting, kjit_connection_setting(&job->program))) {
        if (is_open && calls)
            tell_server(PACKET_RETIRE, (struct bytes){0}, -1);
        else
            kjit_connection_close(&server);
        kjit_connection_drop(&server);
        generation++;
        TRY(kjit_connection_open(&job->program, &server));
    }
    int ends[2];
    if (!kjit_socket_pair(ends))
        return FAIL(KJIT_ERROR_FILE, "cannot make a socket for a worker process: %s", strerror(errno));
    tell_server(PACKET_JOB, (struct bytes){(const char *)&job->limits, sizeof job->limits}, ends[1]);
    close(ends[1]);
    call->channel = ends[0];
    call->generation = generation;
    call->next = calls;
    calls = call;
    return KJIT_OK;
}

static void hang_up(struct pool_request *call, bool server_is_lost) {
    struct pool_request **link = &calls;
    while (*link && *link != call) link = &(*link)->next;
    if (*link) *link = call->next;
    close(call->channel);
    if (server_is_lost && call->generation == generation) kjit_connection_close(&server);
}

// False once the job is cancelled.
static bool await(const struct pool_request *call, short events) {
    const atomic_bool *cancelled = call->job->cancelled;
    while (!kjit_is_cancelled(cancelled))
        if (kjit_socket_ready(call->channel, events, kjit_may_be_cancelled(cancelled) ? CANCEL_CHECK_MS : -1))
            return true;
    return false;
}

static void send_request(const struct pool_request *call) {
    for (struct bytes rest = call->job->request; await(call, POLLOUT);) {
        struct bytes piece = {rest.data, rest.size < PACKET_LIMIT ? rest.size : PACKET_LIMIT};
        bool sent = kjit_packet_send(call->channel, piece.size ? PACKET_DATA : PACKET_END, piece, -1);
        if (sent ? !piece.size : errno != EAGAIN) return;
        if (sent) rest = (struct bytes){rest.data + piece.size, rest.size - piece.size};
    }
}

// Reads until the server closes the channel. `*lost` says that it did so with no word on the job.
static kjit_status read_answer(struct pool_request *call, struct buffer *answer, bool *lost) {
    struct packet *packet = &call->packet;
    kjit_status status = KJIT_OK;
    bool whole = false;
    while (await(call, POLLIN)) {
        if (!kjit_packet_receive(call->channel, packet)) {
            if (errno == EAGAIN) continue;
            if (whole) return answer->failed ? FAIL_NO_MEMORY() : KJIT_OK;
            *lost = status == KJIT_OK;
            return *lost ? FAIL(KJIT_ERROR_DRIVER, "the worker processes were killed") : status;
        }
        if (packet->kind == PACKET_DATA) kjit_buffer_add(answer, packet->body, packet->size);
        if (packet->kind == PACKET_END) whole = true;
        if (packet->kind == PACKET_LOG)
            kjit_log(call->job->log, (kjit_log_level)*packet->body, "%s", packet->body + 1);
        if (packet->kind == PACKET_FAILED) status = FAIL(*packet->body, "%s", packet->body + 1);
    }
    shutdown(call->channel, SHUT_WR);
    kjit_socket_ready(call->channel, POLLRDHUP, CANCEL_WAIT_MS);
    return FAIL_CANCELLED();
}

static kjit_status attempt(struct pool_request *call, struct buffer *answer, bool *lost) {
    pthread_mutex_lock(&lock);
    kjit_status status = hand_in(call);
    pthread_mutex_unlock(&lock);
    TRY(status);
    send_request(call);
    status = read_answer(call, answer, lost);
    pthread_mutex_lock(&lock);
    hang_up(call, *lost);
    pthread_mutex_unlock(&lock);
    return status;
}

kjit_status kjit_pool_run(const struct pool_job *job, struct buffer *answer) {
    struct pool_request *call = malloc(sizeof *call);
    if (!call) return FAIL_NO_MEMORY();
    call->job = job;
    kjit_status status = KJIT_OK;
    bool lost = true;
    for (int i = 0; i < ATTEMPTS && lost; i++) {
        lost = false;
        kjit_buffer_free(answer);
        status = attempt(call, answer, &lost);
    }
    free(call);
    return status;
}
