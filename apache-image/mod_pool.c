/* What the pools need from httpd and mod_jk cannot do: break the transfer of a response that was
 * cut off, and give each pool its requests and no more than its share of the threads. */

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "apr_atomic.h"
#include "apr_portable.h"

#include "httpd.h"
#include "http_config.h"
#include "http_core.h"
#include "http_protocol.h"
#include "http_request.h"

/* mod_jk's note of the balancer that a request is for. It is "routed" until a route replaces it. */
#define BALANCER_NOTE "JK_WORKER_NAME"

typedef struct {
    const char *balancer;
    const char *host; /* Empty for any. */
    const char *path; /* Empty for the root. */
    apr_uint32_t most_at_once;
    apr_uint32_t most_held;
    const char *workers_file; /* Empty while no worker is ready. */
    volatile apr_uint32_t requests; /* One process serves, so this is the pool's whole count. */
} route;

static apr_array_header_t *routes;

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

/* By now httpd has normalised the path, and taken the port and the capitals out of the host name. */
static route *route_of(const request_rec *r)
{
    for (int i = 0; i < routes->nelts; i++) {
        route *each = &APR_ARRAY_IDX(routes, i, route);
        size_t length = strlen(each->path);

        if (*each->host && !(r->hostname && strcmp(r->hostname, each->host) == 0))
            continue;
        if (strncmp(r->uri, each->path, length) == 0 && strchr("/;", r->uri[length])) /* Or the end. */
            return each;
    }
    return NULL;
}

static apr_status_t leave(void *taken)
{
    apr_atomic_dec32(&((route *)taken)->requests);
    return APR_SUCCESS;
}

static int no_worker_is_ready(request_rec *r, const route *taken)
{
    apr_finfo_t file;

    return apr_stat(&file, taken->workers_file, APR_FINFO_SIZE, r->pool) != APR_SUCCESS || file.size == 0;
}

/* The threads must never run out: the other pools and the status worker need them, and httpd would
 * close every idle connection, failing the requests that cross the close. */
static int admit(request_rec *r)
{
    const char *balancer = apr_table_get(r->notes, BALANCER_NOTE);
    route *taken;
    apr_uint32_t others;

    if (!balancer || strcmp(balancer, "routed") != 0)
        return DECLINED;
    if (!(taken = route_of(r)))
        return HTTP_NOT_FOUND;
    apr_table_setn(r->notes, BALANCER_NOTE, taken->balancer);
    others = apr_atomic_inc32(&taken->requests);
    apr_pool_cleanup_register(r->pool, taken, leave, apr_pool_cleanup_null);
    if (others >= taken->most_at_once || (others >= taken->most_held && no_worker_is_ready(r, taken)))
        return HTTP_SERVICE_UNAVAILABLE;
    return DECLINED;
}

static const char *add_route(cmd_parms *cmd, void *unused, const char *line)
{
    route *added = apr_array_push(routes);

    (void)unused;
    added->balancer = ap_getword_conf(cmd->pool, &line);
    added->host = ap_getword_conf(cmd->pool, &line);
    added->path = ap_getword_conf(cmd->pool, &line);
    added->most_at_once = (apr_uint32_t)atoi(ap_getword_conf(cmd->pool, &line));
    added->most_held = (apr_uint32_t)atoi(ap_getword_conf(cmd->pool, &line));
    added->workers_file = ap_getword_conf(cmd->pool, &line);
    return *added->workers_file ? NULL : cmd->cmd->errmsg;
}

static void register_hooks(apr_pool_t *configuration)
{
    routes = apr_array_make(configuration, 8, sizeof(route));
    ap_hook_insert_error_filter(break_transfer, NULL, NULL, APR_HOOK_FIRST);
    ap_hook_fixups(admit, NULL, NULL, APR_HOOK_LAST);
}

static const command_rec directives[] = {
    AP_INIT_RAW_ARGS("PoolRoute", add_route, NULL, RSRC_CONF,
                     "PoolRoute takes a balancer, a host, a path, the most requests at once, the most held, and a file"),
    {0},
};

AP_DECLARE_MODULE(pool) = {
    STANDARD20_MODULE_STUFF,
    .cmds = directives,
    .register_hooks = register_hooks,
};
