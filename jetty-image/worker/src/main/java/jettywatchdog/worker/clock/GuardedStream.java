package jettywatchdog.worker.clock;

import java.nio.ByteBuffer;
import jettywatchdog.worker.support.ErrorPage;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.http.MetaData;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.Callback;

/**
 * The way to the client, which the clock can take away from the application. It lies below Jetty's
 * response object, so the 504 shares no state and no lock with the stuck thread.
 */
final class GuardedStream extends HttpStream.Wrapper {
    private final Runnable onComplete;
    private volatile boolean writing;

    // Guarded by this.
    private boolean responseBegun;
    private boolean takenOver;

    GuardedStream(HttpStream wrapped, Runnable onComplete) {
        super(wrapped);
        this.onComplete = onComplete;
    }

    boolean isWriting() {
        return writing;
    }

    @Override
    public void send(MetaData.Request request, MetaData.Response response, boolean last, ByteBuffer content, Callback callback) {
        if (!admit(response)) {
            callback.failed(overdue());
            return;
        }
        writing = true;
        super.send(request, response, last, content, Callback.from(() -> writing = false, callback));
    }

    private synchronized boolean admit(MetaData.Response response) {
        responseBegun |= response != null && !HttpStatus.isInterim(response.getStatus());
        return !takenOver;
    }

    /** Answers 504, or breaks the transfer if part of the application's answer has left. */
    void takeOver(Request request) {
        boolean begun;
        synchronized (this) {
            takenOver = true;
            begun = responseBegun;
        }
        if (begun) {
            super.failed(overdue());
            return;
        }
        ErrorPage page = ErrorPage.timeout(request);
        super.send(
                new MetaData.Request(request.getMethod(), request.getHttpURI(), HttpVersion.HTTP_1_1, HttpFields.EMPTY),
                new MetaData.Response(HttpStatus.GATEWAY_TIMEOUT_504, null, HttpVersion.HTTP_1_1, page.headers()),
                true, page.body(), Callback.NOOP);
    }

    @Override
    public void succeeded() {
        onComplete.run();
        super.succeeded();
    }

    @Override
    public void failed(Throwable cause) {
        onComplete.run();
        super.failed(cause);
    }

    private static EofException overdue() {
        return new EofException("The request ran past its time limit");
    }
}
