package jettywatchdog.worker.clock;

import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import jettywatchdog.worker.support.Threads;
import org.eclipse.jetty.server.Context;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ContextHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.ThreadPool;

/**
 * Holds every request to its limit. A thread of the clock's own looks at the open requests on each
 * tick and charges the tick to those that the application is working on. Sampling keeps timers off
 * the request path, and it makes a freeze of the whole JVM one late tick, of which little is charged.
 *
 * <p>The handler sees a request's first thread. As a listener on each context, the clock also sees
 * every container thread that comes back to the request later.
 */
public final class RequestClock extends Handler.Wrapper implements ContextHandler.ContextScopeListener {
    private static final long TICK = Duration.ofMillis(5).toNanos();
    private static final long IDLE_TICK = Duration.ofMillis(50).toNanos();
    private static final long LONGEST_TICK = Duration.ofMillis(100).toNanos();

    public interface Observer {
        /** On the clock's thread, for a request that was just charged a tick and has time left. */
        void running(TimedRequest request);

        /** On the clock's thread. The client gets its 504 when this returns, and then the result is run. */
        Runnable overran(TimedRequest request, NativeThread thread);

        /** On the request's last thread, for a runaway too. */
        void finished(TimedRequest request);
    }

    private final Limits limits;
    private final Observer observer;
    private final Set<TimedRequest> open = ConcurrentHashMap.newKeySet();
    private final AtomicInteger retiredThreads = new AtomicInteger();
    private long previousTick;

    public RequestClock(Limits limits, Observer observer) {
        this.limits = limits;
        this.observer = observer;
    }

    /** The open requests that have not overrun. */
    public Stream<TimedRequest> bystanders() {
        return open.stream().filter(request -> !request.isRunaway());
    }

    public boolean isRunawayAtWork() {
        return open.stream().anyMatch(request -> request.isRunaway() && request.threadCount() > 0);
    }

    /** The share of the server's threads that are lost to runaways, from 0 to 1. */
    public double runawayShare() {
        double held = open.stream().filter(TimedRequest::isRunaway).mapToInt(TimedRequest::threadCount).sum() + retiredThreads.get();
        return held / ((ThreadPool.SizedThreadPool) getServer().getThreadPool()).getMaxThreads();
    }

    @Override
    public boolean handle(Request request, Response response, Callback callback) throws Exception {
        TimedRequest timed = new TimedRequest(request, limits, this::close);
        timed.enter(null);
        open.add(timed);
        try {
            return super.handle(timed, response, callback);
        } finally {
            exit(timed);
        }
    }

    private void exit(TimedRequest request) {
        request.exit();
        if (!NativeThread.current().mustRetire()) return;
        retiredThreads.incrementAndGet();
        while (true) {
            Thread.interrupted();
            LockSupport.park();
        }
    }

    private void close(TimedRequest request) {
        if (open.remove(request)) observer.finished(request);
    }

    @Override
    public void enterScope(Context context, Request request) {
        TimedRequest timed = Request.as(request, TimedRequest.class);
        if (timed != null && timed.enter(context)) open.add(timed);
    }

    @Override
    public void exitScope(Context context, Request request) {
        TimedRequest timed = Request.as(request, TimedRequest.class);
        if (timed != null) exit(timed);
    }

    @Override
    protected void doStart() throws Exception {
        super.doStart();
        previousTick = System.nanoTime();
        Threads.repeat("watchdog-clock", this::tickAll);
    }

    private boolean tickAll() {
        LockSupport.parkNanos(open.isEmpty() ? IDLE_TICK : TICK);
        long now = System.nanoTime();
        long elapsed = Math.min(now - previousTick, LONGEST_TICK);
        previousTick = now;
        for (TimedRequest request : open) tick(request, now, elapsed);
        return isRunning();
    }

    private void tick(TimedRequest request, long now, long elapsed) {
        try {
            if (!request.charge(now, elapsed)) return;
            if (request.used() < request.limit().toNanos()) observer.running(request);
            else request.expire(observer);
        } catch (RuntimeException | Error e) { // One odd request must not stop the clock for all others.
            Threads.warn("Failed to time a request", e);
        }
    }
}
