package jettywatchdog.ajp;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.util.Callback;

/**
 * Lines up writes for an end point, which takes one at a time, while a response and a request for
 * more body can be due together. Adding is apart from flushing so that callers can fix the order
 * under their own lock and do the I/O outside it.
 */
final class WriteQueue {
    private record Write(Callback callback, ByteBuffer[] buffers) {}

    private final EndPoint endPoint;
    private final Queue<Write> waiting = new ArrayDeque<>(2);
    private boolean writing;

    WriteQueue(EndPoint endPoint) {
        this.endPoint = endPoint;
    }

    synchronized void add(Callback callback, ByteBuffer... buffers) {
        waiting.add(new Write(callback, buffers));
    }

    synchronized int size() {
        return waiting.size() + (writing ? 1 : 0);
    }

    void flush() {
        Write write;
        synchronized (this) {
            if (writing || waiting.isEmpty()) return;
            writing = true;
            write = waiting.remove();
        }
        // The next write starts first, because a callback may block until that one is done.
        endPoint.write(Callback.from(this::next, write.callback), write.buffers);
    }

    private void next() {
        synchronized (this) {
            writing = false;
        }
        flush();
    }
}
