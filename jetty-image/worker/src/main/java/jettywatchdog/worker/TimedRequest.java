package jettywatchdog.worker;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.thread.Invocable;

/** A request on the clock: which threads are inside it, and how much of its limit they have used. */
final class TimedRequest extends Request.Wrapper {
    private final long begin = System.nanoTime();
    private final Set<TimedRequest> open;
    private GuardedStream stream;

    private volatile boolean reading;
    private volatile boolean runaway;

    /** Only the clock's thread uses it. */
    private long used;

    // Guarded by this. Scopes nest, so a thread can be listed more than once.
    private final List<Thread> threads = new ArrayList<>(2);
    private boolean complete;

    /** Keeps itself in {@code open} until it is complete and its last thread has left. */
    TimedRequest(Request request, Set<TimedRequest> open) {
        super(request);
        this.open = open;
        request.addHttpStreamWrapper(wrapped -> stream = new GuardedStream(wrapped, this::complete));
    }

    synchronized void enter() {
        if (threads.isEmpty()) open.add(this);
        threads.add(Thread.currentThread());
    }

    synchronized void exit() {
        threads.remove(Thread.currentThread());
        if (complete && threads.isEmpty()) open.remove(this);
    }

    private synchronized void complete() {
        complete = true;
        if (threads.isEmpty()) open.remove(this);
    }

    @Override
    public void demand(Runnable onContent) {
        reading = true;
        super.demand(Invocable.from(Invocable.getInvocationType(onContent), () -> {
            reading = false;
            onContent.run();
        }));
    }

    /** Adds a tick to the time used, if the application is at work, and returns the total. */
    long charge(long now, long tick) {
        if (runaway || workingThread() == null) return 0;
        return used += Math.clamp(now - begin, 0, tick);
    }

    /**
     * A thread waits for the client if it is parked while a read or write is pending. The pending
     * operation alone proves nothing, because with asynchronous I/O the thread runs on meanwhile.
     */
    private synchronized Thread workingThread() {
        boolean pending = reading || stream.isWriting();
        for (Thread thread : threads) {
            if (!pending || !isParked(thread)) return thread;
        }
        return null;
    }

    private static boolean isParked(Thread thread) {
        Thread.State state = thread.getState();
        return state == Thread.State.WAITING || state == Thread.State.TIMED_WAITING;
    }

    /** Answers the client and returns the evidence, or nothing if the application has just let go. */
    Optional<Overrun> expire(Duration limit) {
        Thread thread = workingThread();
        if (thread == null) return Optional.empty();
        // The stack comes first: a loop that writes unwinds as soon as its response is taken away.
        Overrun overrun = Overrun.capture(this, thread, limit);
        stream.takeOver(getMethod(), overrun.requestId());
        runaway = true;
        return Optional.of(overrun);
    }

    boolean isRunaway() {
        return runaway;
    }

    synchronized int threadCount() {
        return (int) threads.stream().distinct().count();
    }
}
