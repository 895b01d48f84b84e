package jettywatchdog.worker;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import org.eclipse.jetty.server.Context;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ContextHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.ThreadPool;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds every request to the limit. A thread of the clock's own looks at the open requests on each
 * tick and charges the tick to those that the application is working on. Sampling keeps timers off
 * the request path, and it makes a pause of the whole JVM one late tick, of which little is charged.
 *
 * <p>The handler sees a request's first thread. As a listener on each context, the clock also sees
 * every container thread that comes back to the request later.
 */
final class RequestClock extends Handler.Wrapper implements ContextHandler.ContextScopeListener {
    private static final Logger LOG = LoggerFactory.getLogger(RequestClock.class);
    private static final long TICK = Duration.ofMillis(5).toNanos();
    private static final long IDLE_TICK = Duration.ofMillis(50).toNanos();
    private static final long LONGEST_TICK = Duration.ofMillis(100).toNanos();

    private final Duration limit;
    private final BiConsumer<Request, Thread> onOverrun;
    private final Set<TimedRequest> open = ConcurrentHashMap.newKeySet();

    RequestClock(Duration limit, BiConsumer<Request, Thread> onOverrun) {
        this.limit = limit;
        this.onOverrun = onOverrun;
    }

    /** The open requests that have not overrun. */
    int bystanders() {
        return (int) open.stream().filter(request -> !request.isRunaway()).count();
    }

    /** The share of the server's threads that runaways hold, from 0 to 1. */
    double runawayShare() {
        double held = open.stream().filter(TimedRequest::isRunaway).mapToInt(TimedRequest::threadCount).sum();
        return held / ((ThreadPool.SizedThreadPool) getServer().getThreadPool()).getMaxThreads();
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        TimedRequest timed = new TimedRequest(request, open);
        timed.enter();
        try {
            return super.handle(timed, response, callback);
        } finally {
            timed.exit();
        }
    }

    @Override
    public void enterScope(Context context, Request request) {
        TimedRequest timed = Request.as(request, TimedRequest.class);
        if (timed != null) timed.enter();
    }

    @Override
    public void exitScope(Context context, Request request) {
        TimedRequest timed = Request.as(request, TimedRequest.class);
        if (timed != null) timed.exit();
    }

    @Override
    protected void doStart() throws Exception {
        super.doStart();
        Thread.ofPlatform().name("watchdog-clock").daemon().start(this::run);
    }

    private void run() {
        for (long previous = System.nanoTime(); isRunning(); ) {
            LockSupport.parkNanos(open.isEmpty() ? IDLE_TICK : TICK);
            long now = System.nanoTime();
            long elapsed = Math.min(now - previous, LONGEST_TICK);
            previous = now;
            for (TimedRequest request : open) {
                if (request.charge(now, elapsed) >= limit.toNanos()) expire(request);
            }
        }
    }

    private void expire(TimedRequest request) {
        try {
            request.expire(onOverrun);
        } catch (RuntimeException e) { // One odd request must not stop the clock for all others.
            LOG.warn("Failed to end an overdue request", e);
        }
    }
}
