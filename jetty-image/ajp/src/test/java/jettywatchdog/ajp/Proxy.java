package jettywatchdog.ajp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The proxy's end of one connection. */
final class Proxy implements Closeable {
    static final int ASK_FOR_BODY = 6;
    static final int CPONG = 9;

    private final Socket socket;
    private final DataInputStream in;

    Proxy(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout(20_000);
        socket.setTcpNoDelay(true);
        in = new DataInputStream(socket.getInputStream());
    }

    Proxy send(Packet packet) throws IOException {
        return send(packet.framed());
    }

    Proxy send(byte... bytes) throws IOException {
        socket.getOutputStream().write(bytes);
        return this;
    }

    ByteBuffer packet() throws IOException {
        assertEquals('A' << 8 | 'B', in.readUnsignedShort());
        return ByteBuffer.wrap(in.readNBytes(in.readUnsignedShort()));
    }

    Proxy expect(int type) throws IOException {
        assertEquals(type, packet().get());
        return this;
    }

    /** The status, a space and the body. */
    String response() throws IOException {
        ByteBuffer headers = packet();
        assertEquals(4, headers.get());
        StringBuilder text = new StringBuilder(headers.getShort() + " ");
        for (ByteBuffer packet = packet(); packet.get() != 5; packet = packet()) {
            text.append(new String(packet.array(), 3, packet.getChar(), ISO_8859_1));
        }
        return text.toString();
    }

    /** Whether the connection ends with nothing more than the signal to abort. */
    boolean isRefused() throws IOException {
        try {
            byte[] rest = in.readAllBytes();
            return rest.length == 0 || Arrays.equals(rest, new byte[4]);
        } catch (SocketException reset) {
            return true;
        }
    }

    void hangUp() throws IOException {
        socket.shutdownOutput();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
