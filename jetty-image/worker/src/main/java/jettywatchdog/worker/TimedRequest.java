package jettywatchdog.worker;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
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
    private final List<NativeThread> threads = new ArrayList<>(2);
    private boolean complete;
    private Runnable whenDoneInTime = () -> {};

    /** Keeps itself in {@code open} until it is complete and its last thread has left. */
    TimedRequest(Request request, Set<TimedRequest> open) {
        super(request);
        this.open = open;
        request.addHttpStreamWrapper(wrapped -> stream = new GuardedStream(wrapped, this::complete));
    }

    synchronized void enter() {
        if (threads.isEmpty()) open.add(this);
        threads.add(NativeThread.current());
    }

    synchronized void exit() {
        threads.remove(NativeThread.current());
        closeIfDone();
    }

    private synchronized void complete() {
        complete = true;
        closeIfDone();
    }

    private void closeIfDone() {
        if (complete && threads.isEmpty() && open.remove(this) && !runaway) whenDoneInTime.run();
    }

    synchronized void whenDoneInTime(Runnable action) {
        whenDoneInTime = action;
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
    private synchronized NativeThread workingThread() {
        boolean pending = reading || stream.isWriting();
        for (NativeThread thread : threads) {
            if (!pending || !thread.isParked()) return thread;
        }
        return null;
    }

    /** Declares the request a runaway and answers its client, unless the application has just let go. */
    void expire(BiConsumer<Request, Thread> beforeAnswering) {
        NativeThread thread;
        synchronized (this) {
            thread = workingThread();
            if (thread == null) return;
            runaway = true;
        }
        try {
            // The evidence comes first: a loop that writes unwinds once its response is taken away.
            beforeAnswering.accept(this, thread.thread());
        } finally {
            stream.takeOver(this);
            thread.demote();
        }
    }

    boolean isRunaway() {
        return runaway;
    }

    synchronized int threadCount() {
        return (int) threads.stream().distinct().count();
    }
}
