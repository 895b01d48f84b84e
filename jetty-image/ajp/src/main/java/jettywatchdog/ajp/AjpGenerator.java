package jettywatchdog.ajp;

import static jettywatchdog.ajp.AjpParser.PACKET_SIZE;

import java.nio.ByteBuffer;
import java.util.List;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;

/** Builds the container's packets. */
final class AjpGenerator {
    /** What is left of a packet after its framing, type, data length and closing NUL. */
    static final int MAX_CHUNK = PACKET_SIZE - 8;

    private static final byte SEND_BODY_CHUNK = 3;
    private static final byte SEND_HEADERS = 4;
    private static final byte END_RESPONSE = 5;
    private static final byte GET_BODY_CHUNK = 6;
    private static final byte CPONG = 9;

    /** A name this long would read as one of the coded names, which start at 0xA000. */
    private static final int TOO_LONG_A_NAME = 0xA000;

    private AjpGenerator() {}

    static ByteBuffer cpong() {
        return packet(CPONG, 0).flip();
    }

    static ByteBuffer askForBody() {
        return packet(GET_BODY_CHUNK, 2).putChar((char) (PACKET_SIZE - 6)).flip();
    }

    /** An empty chunk makes the proxy pass on what it has buffered. */
    static ByteBuffer flush() {
        return packet(SEND_BODY_CHUNK, 3).putChar((char) 0).put((byte) 0).flip();
    }

    /** Ends the response and offers the connection for the next request. */
    static ByteBuffer end() {
        return packet(END_RESPONSE, 1).put((byte) 1).flip();
    }

    /**
     * Breaks off a response. AJP has no packet for that, and on a bare close mod_jk takes the whole
     * worker out of rotation, which moves its users away from their sessions. A bad magic number
     * fails only this request, and mod_jk does not repeat it (jk_ajp_common.c, ajp_get_reply).
     */
    static ByteBuffer abort() {
        return ByteBuffer.allocate(4);
    }

    static ByteBuffer headers(int status, HttpFields fields) {
        // The proxy frames the response for its own client.
        List<HttpField> sent = fields.stream()
                .filter(field -> field.getHeader() != HttpHeader.TRANSFER_ENCODING)
                .toList();
        String reason = HttpStatus.getMessage(status);
        long size = 2 + sizeOf(reason) + 2;
        boolean namesFit = true;
        for (HttpField field : sent) {
            size += sizeOf(field.getName()) + sizeOf(field.getValue());
            namesFit &= field.getName().length() < TOO_LONG_A_NAME;
        }
        if (5 + size > PACKET_SIZE || !namesFit) {
            throw new HttpException.RuntimeException(
                    HttpStatus.INTERNAL_SERVER_ERROR_500, "Response Header Fields Too Large");
        }

        ByteBuffer packet = packet(SEND_HEADERS, (int) size).putChar((char) status);
        put(packet, reason);
        packet.putChar((char) sent.size());
        for (HttpField field : sent) {
            put(packet, field.getName());
            put(packet, field.getValue());
        }
        return packet.flip();
    }

    /** Frames all of {@code content} onto {@code out}, as views of it and not as copies. */
    static void body(ByteBuffer content, List<ByteBuffer> out) {
        while (content.hasRemaining()) {
            int length = Math.min(content.remaining(), MAX_CHUNK);
            out.add(frame(ByteBuffer.allocate(7), SEND_BODY_CHUNK, length + 3).putChar((char) length).flip());
            out.add(content.slice(content.position(), length));
            out.add(ByteBuffer.allocate(1));
            content.position(content.position() + length);
        }
    }

    private static ByteBuffer packet(byte type, int size) {
        return frame(ByteBuffer.allocate(5 + size), type, size);
    }

    private static ByteBuffer frame(ByteBuffer buffer, byte type, int size) {
        return buffer.put((byte) 'A').put((byte) 'B').putChar((char) (1 + size)).put(type);
    }

    private static int sizeOf(String text) {
        return 2 + text.length() + 1;
    }

    /** What cannot stand in a header becomes a space, so no value can start a header of its own. */
    private static void put(ByteBuffer packet, String text) {
        packet.putChar((char) text.length());
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            boolean legal = c == '\t' || (c >= ' ' && c != 0x7F && c <= 0xFF);
            packet.put((byte) (legal ? c : ' '));
        }
        packet.put((byte) 0);
    }
}
