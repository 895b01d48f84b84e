package jettywatchdog.ajp;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpMethod;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.MetaData;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.io.Retainable;
import org.eclipse.jetty.server.HttpChannel;
import org.eclipse.jetty.server.HttpStream;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.IO;
import org.eclipse.jetty.util.thread.Invocable;

/** One request and its response, between an {@link AjpConnection} and Jetty's channel. */
final class AjpStream implements HttpStream {
    private static final HttpChannel.Factory CHANNELS = new HttpChannel.DefaultFactory();
    private static final Content.Chunk DISCARDED = Content.Chunk.from(CONTENT_NOT_CONSUMED, true);

    private final AjpConnection connection;
    private final AjpRequest request;
    private final long id;
    private final HttpChannel channel;

    private volatile boolean dispatched;
    private volatile boolean handling;
    private volatile boolean committed;
    private volatile boolean bodiless;

    // Guarded by this.
    private Content.Chunk chunk;
    private long unreceived;

    AjpStream(AjpConnection connection, AjpRequest request, long id) {
        this.connection = connection;
        this.request = request;
        this.id = id;
        this.channel = CHANNELS.newHttpChannel(request);
        this.unreceived = request.length();
        this.chunk = unreceived == 0 ? Content.Chunk.EOF : null;
    }

    void dispatch() {
        dispatched = true;
        request.getConnector().getExecutor().execute(this::handle);
    }

    private void handle() {
        channel.setHttpStream(this);
        channel.initialize();
        MetaData.Request head;
        try {
            head = request.head();
        } catch (HttpException.RuntimeException refusal) {
            channel.onRequest(request.placeholderHead());
            channel.onFailure(refusal).run();
            return;
        }
        Runnable handler = channel.onRequest(head);
        request.exportTo(channel.getRequest());
        handling = true;
        handler.run();
    }

    void onBody(ByteBuffer data, Retainable buffer) throws AjpException {
        synchronized (this) {
            if (chunk == null) chunk = chunkOf(data, buffer);
        }
        if (dispatched) run(channel.onContentAvailable());
        else dispatch();
    }

    private Content.Chunk chunkOf(ByteBuffer data, Retainable buffer) throws AjpException {
        boolean sized = unreceived != ForwardRequest.CHUNKED;
        if (!data.hasRemaining()) {
            return sized ? Content.Chunk.from(new EofException("Early EOF"), true) : Content.Chunk.EOF;
        }
        if (sized) {
            if (data.remaining() > unreceived) throw new AjpException("a body longer than its Content-Length");
            unreceived -= data.remaining();
        }
        buffer.retain();
        return Content.Chunk.asChunk(data, unreceived == 0, buffer);
    }

    /** The cause is null after an orderly close, which is how mod_jk says that the client has gone. */
    void onClose(Throwable cause) {
        EofException gone = new EofException("The proxy has closed the connection", cause);
        endInput(Content.Chunk.from(gone, true));
        if (handling) run(channel.onRemoteFailure(gone));
    }

    @Override
    public synchronized Content.Chunk read() {
        Content.Chunk result = chunk;
        chunk = Content.Chunk.next(result);
        return result;
    }

    @Override
    public void demand() {
        if (!hasChunk()) {
            if (connection.askForBody(this)) return;
            endInput(DISCARDED);
        }
        run(channel.onContentAvailable());
    }

    private synchronized boolean hasChunk() {
        return chunk != null;
    }

    /** The proxy reads and drops what nobody asks for, so an unread body is never a failure. */
    @Override
    public Throwable consumeAvailable() {
        endInput(DISCARDED);
        return null;
    }

    private synchronized void endInput(Content.Chunk failure) {
        if (chunk == Content.Chunk.EOF || Content.Chunk.isFailure(chunk)) return;
        if (chunk != null) chunk.release();
        chunk = failure;
    }

    @Override
    public void prepareResponse(HttpFields.Mutable headers) {}

    @Override
    public void send(MetaData.Request head, MetaData.Response response, boolean last, ByteBuffer content, Callback callback) {
        List<ByteBuffer> packets = new ArrayList<>();
        if (response != null) {
            int status = response.getStatus();
            if (HttpStatus.isInterim(status)) { // AJP has one set of headers. httpd sends its own 100.
                callback.succeeded();
                return;
            }
            try {
                packets.add(AjpGenerator.headers(status, response.getHttpFields()));
            } catch (HttpException.RuntimeException tooLarge) {
                callback.failed(tooLarge);
                return;
            }
            committed = true;
            bodiless = HttpMethod.HEAD.is(head.getMethod()) || HttpStatus.hasNoBody(status);
        }
        // Jetty's error handler aborts its own page unless the write completes at once, and a write can
        // be waiting behind a CPong. So a whole response of that size is copied, and counts as written.
        boolean copied = response != null && last && BufferUtil.length(content) <= IO.DEFAULT_BUFFER_SIZE;
        if (content != null) {
            if (bodiless) content.position(content.limit());
            AjpGenerator.body(copied ? ByteBuffer.allocate(content.remaining()).put(content).flip() : content, packets);
        }
        packets.add(last ? AjpGenerator.end() : AjpGenerator.flush());
        if (!connection.send(this, last, copied ? Callback.NOOP : callback, packets.toArray(ByteBuffer[]::new))) {
            callback.failed(new EofException("The response has ended"));
        } else if (copied) {
            callback.succeeded();
        }
    }

    @Override
    public Runnable cancelSend(Throwable cause, Callback callback) {
        return () -> {
            // Only closing makes sure that the write lets go of the application's buffer.
            connection.getEndPoint().close(cause);
            callback.failed(cause);
        };
    }

    @Override
    public boolean isCommitted() {
        return committed;
    }

    @Override
    public void succeeded() {
        endInput(DISCARDED);
    }

    @Override
    public void failed(Throwable cause) {
        handling = false;
        endInput(DISCARDED);
        connection.abort(this, cause);
    }

    @Override
    public String getId() {
        return Long.toString(id);
    }

    /** None: the proxy faces the client, and so it decides how slow a client may be. */
    @Override
    public long getIdleTimeout() {
        return 0;
    }

    @Override
    public void setIdleTimeout(long milliseconds) {}

    /** The caller may be the selector, which must never run an application's code. */
    private void run(Runnable task) {
        if (task == null) return;
        if (Invocable.getInvocationType(task) == InvocationType.NON_BLOCKING) task.run();
        else request.getConnector().getExecutor().execute(task);
    }
}
