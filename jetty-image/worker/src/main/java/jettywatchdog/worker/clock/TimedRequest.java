package jettywatchdog.worker.clock;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import jettywatchdog.worker.support.Durations;
import org.eclipse.jetty.server.Context;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.thread.Invocable;

/** A request on the clock: which threads are inside it, and how much of its limit they have used. */
public final class TimedRequest extends Request.Wrapper {
    private final long begin = System.nanoTime();
    private final AtomicLong used = new AtomicLong();
    private final Limits limits;
    private final Consumer<TimedRequest> onClose;
    private GuardedStream stream;

    private volatile boolean reading;
    private volatile boolean runaway;
    private volatile Duration limit;
    private volatile Context application;
    private volatile Map<Class<?>, Object> attachments = Map.of();

    // Guarded by this. Scopes nest, so a thread can be listed more than once.
    private final List<NativeThread> threads = new ArrayList<>(2);
    private boolean complete;

    /** Calls {@code onClose} when it is complete and its last thread has left. */
    TimedRequest(Request request, Limits limits, Consumer<TimedRequest> onClose) {
        super(request);
        this.limits = limits;
        this.onClose = onClose;
        request.addHttpStreamWrapper(wrapped -> stream = new GuardedStream(wrapped, this::complete));
    }

    /** Returns whether no other thread was inside. */
    synchronized boolean enter(Context context) {
        if (context != null) application = context;
        NativeThread thread = NativeThread.current();
        thread.enter();
        threads.add(thread);
        return threads.size() == 1;
    }

    synchronized void exit() {
        NativeThread thread = NativeThread.current();
        if (threads.remove(thread)) thread.exit();
        closeIfDone();
    }

    private synchronized void complete() {
        complete = true;
        closeIfDone();
    }

    private void closeIfDone() {
        if (isClosed()) onClose.accept(this);
    }

    public synchronized boolean isClosed() {
        return complete && threads.isEmpty();
    }

    @Override
    public void demand(Runnable onContent) {
        reading = true;
        super.demand(Invocable.from(Invocable.getInvocationType(onContent), () -> {
            reading = false;
            onContent.run();
        }));
    }

    /** Looked up at the first tick, which most requests never see. */
    public Duration limit() {
        if (limit == null) limit = limits.of(getMethod(), path());
        return limit;
    }

    public String path() {
        return Objects.toString(getHttpURI().getDecodedPath(), "");
    }

    /** Null before the request has reached one. */
    public Context application() {
        return application;
    }

    /** For the state of other packages, one object of each class. The application would see an attribute. */
    public synchronized void attach(Object state) {
        Map<Class<?>, Object> all = new HashMap<>(attachments);
        all.put(state.getClass(), state);
        attachments = all;
    }

    /** Null if there is none. */
    public <T> T attachment(Class<T> type) {
        return type.cast(attachments.get(type));
    }

    /** By {@link System#nanoTime}. */
    public long begin() {
        return begin;
    }

    /** In nanoseconds. */
    public long used() {
        return used.get();
    }

    /** Adds a tick to the time used and returns true, if the application is at work. */
    boolean charge(long now, long tick) {
        if (runaway || workingThread() == null) return false;
        used.addAndGet(Math.clamp(now - begin, 0, tick));
        return true;
    }

    public void refund(long nanoseconds) {
        used.addAndGet(-nanoseconds);
    }

    /**
     * A thread waits for the client if it is parked while a read or write is pending. The pending
     * operation alone proves nothing, because with asynchronous I/O the thread runs on meanwhile.
     */
    public synchronized NativeThread workingThread() {
        boolean pending = reading || stream.isWriting();
        for (NativeThread thread : threads) {
            if (!thread.isOffTheClock() && (!pending || !thread.isParked())) return thread;
        }
        return null;
    }

    /** Declares the request a runaway and answers its client, unless the application has just let go. */
    void expire(RequestClock.Observer observer) {
        NativeThread thread;
        synchronized (this) {
            thread = workingThread();
            if (thread == null) return;
            runaway = true;
        }
        Runnable rest = () -> {};
        try {
            // The evidence comes first: a loop that writes unwinds once its response is taken away.
            rest = observer.overran(this, thread);
        } finally {
            try {
                stream.takeOver(this);
            } finally {
                rest.run();
            }
        }
    }

    /** Leaves a thread of this runaway only the CPU time that no bystander wants. */
    public void demote(NativeThread thread) {
        thread.demote(() -> markIfInside(thread));
    }

    /** Under the lock, so that a thread which has gone on to another request is left alone. */
    private synchronized boolean markIfInside(NativeThread thread) {
        if (!threads.contains(thread)) return false;
        thread.markDemoted();
        return true;
    }

    public boolean isRunaway() {
        return runaway;
    }

    /** Nothing bounds it: it has no limit, or it is suspended. */
    public boolean isOpenEnded() {
        return limit().equals(Durations.OFF) || threadCount() == 0;
    }

    public synchronized boolean hasCurrentThread() {
        return threads.contains(NativeThread.current());
    }

    synchronized int threadCount() {
        return (int) threads.stream().distinct().count();
    }
}
