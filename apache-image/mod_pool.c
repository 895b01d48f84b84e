/* What the pool needs from httpd and mod_jk cannot do: break the transfer of a response that was
 * cut off, and cap the requests that wait for a worker. */

#include <stdlib.h>
#include <sys/socket.h>

#include "apr_atomic.h"
#include "apr_portable.h"

#include "httpd.h"
#include "http_config.h"
#include "http_core.h"
#include "http_protocol.h"
#include "http_request.h"

module AP_MODULE_DECLARE_DATA pool_module;

typedef struct {
    apr_uint32_t most_held;
    const char *workers_file; /* NULL where nothing is held */
} hold_config;

static volatile apr_uint32_t requests_in_process;

/* Left alone, httpd would append its error page to the part already sent and end the body cleanly. */
static void break_transfer(request_rec *r)
{
    apr_os_sock_t socket;
    struct linger reset = {.l_onoff = 1, .l_linger = 0};

    if (!r->sent_bodyct)
        return;
    r->connection->aborted = 1;
    r->connection->keepalive = AP_CONN_CLOSE;
    /* HTTP/1.0 has no chunks, so to its clients an orderly close is the end of the body. */
    if (r->proto_num < HTTP_VERSION(1, 1)
        && apr_os_sock_get(&socket, ap_get_conn_socket(r->connection)) == APR_SUCCESS)
        setsockopt(socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

static apr_status_t leave(void *unused)
{
    (void)unused;
    apr_atomic_dec32(&requests_in_process);
    return APR_SUCCESS;
}

static int no_worker_is_ready(request_rec *r, const char *workers_file)
{
    apr_finfo_t file;

    return apr_stat(&file, workers_file, APR_FINFO_SIZE, r->pool) != APR_SUCCESS || file.size == 0;
}

/* Each request that mod_jk holds keeps a thread, and the call that ends the wait needs one too. */
static int cap_held_requests(request_rec *r)
{
    const hold_config *hold = ap_get_module_config(r->server->module_config, &pool_module);
    apr_uint32_t others;

    if (!hold->workers_file || !ap_is_initial_req(r))
        return DECLINED;
    others = apr_atomic_inc32(&requests_in_process);
    apr_pool_cleanup_register(r->pool, NULL, leave, apr_pool_cleanup_null);
    if (others >= hold->most_held && no_worker_is_ready(r, hold->workers_file))
        return HTTP_SERVICE_UNAVAILABLE;
    return DECLINED;
}

static const char *set_hold(cmd_parms *cmd, void *unused, const char *most, const char *workers_file)
{
    hold_config *hold = ap_get_module_config(cmd->server->module_config, &pool_module);
    int count = atoi(most);

    (void)unused;
    if (count < 1)
        return "PoolHold needs a number of requests above zero";
    hold->most_held = (apr_uint32_t)count;
    hold->workers_file = workers_file;
    return NULL;
}

static void *create_config(apr_pool_t *pool, server_rec *server)
{
    (void)server;
    return apr_pcalloc(pool, sizeof(hold_config));
}

static void register_hooks(apr_pool_t *pool)
{
    (void)pool;
    ap_hook_insert_error_filter(break_transfer, NULL, NULL, APR_HOOK_FIRST);
    ap_hook_fixups(cap_held_requests, NULL, NULL, APR_HOOK_LAST);
}

static const command_rec directives[] = {
    AP_INIT_TAKE2("PoolHold", set_hold, NULL, RSRC_CONF,
                  "the most requests that a process holds, and a file that is empty while no worker is ready"),
    {0},
};

AP_DECLARE_MODULE(pool) = {
    STANDARD20_MODULE_STUFF,
    .create_server_config = create_config,
    .cmds = directives,
    .register_hooks = register_hooks,
};
