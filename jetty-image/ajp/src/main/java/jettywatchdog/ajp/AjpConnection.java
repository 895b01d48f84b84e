package jettywatchdog.ajp;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.TimeoutException;
import org.eclipse.jetty.io.AbstractConnection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.io.RetainableByteBuffer;
import org.eclipse.jetty.server.Connector;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.NanoTime;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The conversation on one socket. All reading happens on the selector's thread, so an idle
 * connection costs no thread, and a CPing on it never waits for an application's.
 *
 * <p>A stream has the connection until its last write, not until its handler returns. The proxy
 * reuses the connection at once, and a handler that lingers must not hold up the next request.
 */
final class AjpConnection extends AbstractConnection.NonBlocking {
    private static final Logger LOG = LoggerFactory.getLogger(AjpConnection.class);

    /** How long after a CPong its request may still be on the way. */
    private static final Duration REQUEST_AFTER_CPONG = Duration.ofSeconds(5);

    private final AjpConnectionFactory factory;
    private final Connector connector;
    private final WriteQueue writes;
    private final Callback closeOnFailure;

    /** The start of a packet whose end has not come yet. Only the reading thread uses it. */
    private byte[] partial;

    // Guarded by this, which is never held while calling a stream: Jetty locks in the other order.
    private AjpStream responding;
    private AjpStream nextPacketIsBodyOf;
    private boolean ponged;
    private long pongedAt;
    private long requests;

    AjpConnection(AjpConnectionFactory factory, Connector connector, EndPoint endPoint) {
        super(endPoint, connector.getExecutor());
        this.factory = factory;
        this.connector = connector;
        this.writes = new WriteQueue(endPoint);
        this.closeOnFailure = Callback.from(Callback.InvocationType.NON_BLOCKING, () -> {}, endPoint::close);
    }

    @Override
    public void onOpen() {
        super.onOpen();
        fillInterested();
    }

    @Override
    public void onFillable() {
        RetainableByteBuffer buffer = connector.getByteBufferPool().acquire(AjpParser.PACKET_SIZE, true);
        try {
            ByteBuffer input = buffer.getByteBuffer();
            if (partial != null) BufferUtil.append(input, partial);
            if (getEndPoint().fill(input) < 0) {
                close();
                return;
            }
            for (ByteBuffer payload; (payload = AjpParser.nextPacket(input)) != null; ) {
                onPacket(payload, buffer);
            }
            partial = input.hasRemaining() ? BufferUtil.toArray(input) : null;
            fillInterested();
        } catch (AjpException e) {
            LOG.warn("Closing the AJP connection from {}: {}", getEndPoint().getRemoteSocketAddress(), e.getMessage());
            abort(e);
        } catch (IOException e) {
            getEndPoint().close(e);
        } catch (RuntimeException e) {
            LOG.warn("Closing the AJP connection from {}", getEndPoint().getRemoteSocketAddress(), e);
            abort(e);
        } finally {
            buffer.release();
        }
    }

    private void onPacket(ByteBuffer payload, RetainableByteBuffer buffer) throws IOException {
        if (!getEndPoint().isOpen()) throw new EofException();
        AjpStream reader;
        synchronized (this) {
            reader = nextPacketIsBodyOf;
            nextPacketIsBodyOf = null;
            if (reader == null && responding != null) throw new AjpException("a packet that nobody asked for");
        }
        if (reader != null) reader.onBody(AjpParser.body(payload), buffer);
        else if (AjpParser.isCPing(payload)) onCPing();
        else onRequest(AjpParser.request(payload));
    }

    private void onCPing() throws IOException {
        synchronized (this) {
            if (factory.isFenced()) throw new EofException("fenced");
            // A peer that pings without reading would otherwise fill the heap with answers.
            if (writes.size() > 2) throw new AjpException("CPings faster than their answers");
            ponged = true;
            pongedAt = NanoTime.now();
            writes.add(closeOnFailure, AjpGenerator.cpong());
        }
        writes.flush();
    }

    private void onRequest(ForwardRequest request) throws AjpException {
        if (!factory.isSecret(request.coded().get(ForwardRequest.Coded.SECRET))) {
            throw new AjpException("the secret is wrong or missing");
        }
        AjpStream stream = new AjpStream(this, new AjpRequest(request, this, connector, factory), getMessagesIn());
        // The first packet of a sized body comes unasked. If mod_jk fails to send it, it takes the
        // request to another worker, so the application must not have seen it here.
        boolean bodyFollows = request.length() > 0;
        synchronized (this) {
            requests++;
            ponged = false;
            responding = stream;
            nextPacketIsBodyOf = bodyFollows ? stream : null;
        }
        if (!bodyFollows) stream.dispatch();
    }

    /** Returns false if the stream's response has ended, when the proxy has dropped the body. */
    boolean askForBody(AjpStream stream) {
        synchronized (this) {
            if (responding != stream) return false;
            if (nextPacketIsBodyOf != null) return true;
            nextPacketIsBodyOf = stream;
            writes.add(closeOnFailure, AjpGenerator.askForBody());
        }
        writes.flush();
        return true;
    }

    /** Returns false, and leaves the callback alone, if the stream's response has ended. */
    boolean send(AjpStream stream, boolean last, Callback callback, ByteBuffer... packets) {
        synchronized (this) {
            if (responding != stream) return false;
            writes.add(callback, packets);
            if (last) responding = null;
        }
        writes.flush();
        return true;
    }

    /** Breaks off the stream's response. If that has ended, the connection is another's by now. */
    void abort(AjpStream stream, Throwable cause) {
        synchronized (this) {
            if (responding != stream) return;
        }
        abort(cause);
    }

    private void abort(Throwable cause) {
        synchronized (this) {
            if (writes.size() == 0) writes.add(Callback.NOOP, AjpGenerator.abort());
        }
        writes.flush();
        getEndPoint().close(cause);
    }

    /** Whether a request is on its way, being answered, or has an answer still to be written. */
    synchronized boolean isBusy() {
        return responding != null
                || writes.size() > 0
                || (ponged && NanoTime.since(pongedAt) < REQUEST_AFTER_CPONG.toNanos());
    }

    /** During a request, silence means a slow client or a slow application: neither is ours to cut. */
    @Override
    public boolean onIdleExpired(TimeoutException timeout) {
        if (!isBusy()) getEndPoint().close(timeout);
        return false;
    }

    @Override
    public void onClose(Throwable cause) {
        AjpStream stream;
        synchronized (this) {
            stream = responding;
            responding = null;
        }
        if (stream != null) stream.onClose(cause);
        super.onClose(cause);
    }

    @Override
    public synchronized long getMessagesIn() {
        return requests;
    }
}
