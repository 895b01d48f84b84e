package jettywatchdog.ajp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jettywatchdog.ajp.ForwardRequest.Coded;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;

/** Reads the proxy's packets. The secret comes last in a request, so all of this is untrusted. */
final class AjpParser {
    /** The protocol's maximum, with the four bytes of framing. */
    static final int PACKET_SIZE = 65536;

    private static final int MAGIC = 0x1234;
    private static final int FORWARD_REQUEST = 2;
    private static final int CPING = 10;
    private static final int NULL_STRING = 0xFFFF;
    private static final int CODED_HEADER = 0xA0;
    private static final int NAMED_METHOD = 0xFF;
    private static final int END_OF_ATTRIBUTES = 0xFF;

    private static final List<String> METHODS = List.of(
            "OPTIONS", "GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "PROPFIND", "PROPPATCH",
            "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "ACL", "REPORT", "VERSION-CONTROL", "CHECKIN",
            "CHECKOUT", "UNCHECKOUT", "SEARCH", "MKWORKSPACE", "UPDATE", "LABEL", "MERGE",
            "BASELINE-CONTROL", "MKACTIVITY");

    private static final List<String> HEADERS = List.of(
            "Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "Authorization",
            "Connection", "Content-Type", "Content-Length", "Cookie", "Cookie2", "Host", "Pragma",
            "Referer", "User-Agent");

    private AjpParser() {}

    /** Takes one packet off {@code input} and returns its payload, or null if it is incomplete. */
    static ByteBuffer nextPacket(ByteBuffer input) throws AjpException {
        if (input.remaining() < 4) return null;
        int start = input.position();
        if (input.getChar(start) != MAGIC) throw new AjpException("not an AJP13 packet");
        int length = input.getChar(start + 2);
        if (4 + length > PACKET_SIZE) throw new AjpException("oversized packet");
        if (input.remaining() < 4 + length) return null;
        input.position(start + 4 + length);
        return input.slice(start + 4, length);
    }

    static boolean isCPing(ByteBuffer payload) {
        return payload.remaining() == 1 && payload.get(payload.position()) == CPING;
    }

    /** The data in a body packet, which has no type byte. None means the end of the body. */
    static ByteBuffer body(ByteBuffer payload) throws AjpException {
        if (!payload.hasRemaining()) return payload;
        if (payload.remaining() < 2 || payload.getChar() != payload.remaining()) {
            throw new AjpException("a body packet's two lengths differ");
        }
        return payload;
    }

    static ForwardRequest request(ByteBuffer payload) throws AjpException {
        try {
            int type = unsignedByte(payload);
            if (type != FORWARD_REQUEST) throw new AjpException("unexpected packet of type " + type);
            int methodCode = unsignedByte(payload);
            String protocol = string(payload);
            String path = string(payload);
            String remoteAddress = nullableString(payload);
            nullableString(payload); // The client's host name. Jetty answers with the address.
            String serverName = string(payload);
            int serverPort = payload.getChar();
            boolean secure = payload.get() != 0;
            HttpFields headers = headers(payload);
            Map<Coded, String> coded = new EnumMap<>(Coded.class);
            Map<String, String> attributes = new HashMap<>();
            attributes(payload, coded, attributes);
            if (payload.hasRemaining()) throw new AjpException("bytes after the end of a request");

            String method = methodCode == NAMED_METHOD
                    ? coded.get(Coded.METHOD)
                    : decode(METHODS, methodCode, "method");
            if (method == null) throw new AjpException("a request without a method");
            return new ForwardRequest(method, protocol, path, remoteAddress, serverName, serverPort,
                    secure, headers, length(headers), coded, attributes);
        } catch (BufferUnderflowException e) {
            throw new AjpException("truncated request");
        }
    }

    private static HttpFields headers(ByteBuffer payload) throws AjpException {
        HttpFields.Mutable headers = HttpFields.build();
        for (int left = payload.getChar(); left > 0; left--) {
            int first = payload.getChar();
            String name = first >> 8 == CODED_HEADER
                    ? decode(HEADERS, first & 0xFF, "header")
                    : text(payload, first);
            headers.add(name, string(payload));
        }
        return headers.asImmutable();
    }

    private static void attributes(ByteBuffer payload, Map<Coded, String> coded, Map<String, String> pairs)
            throws AjpException {
        for (int code; (code = unsignedByte(payload)) != END_OF_ATTRIBUTES; ) {
            switch (code) {
                case 3 -> coded.put(Coded.REMOTE_USER, string(payload));
                case 4 -> coded.put(Coded.AUTH_TYPE, string(payload));
                case 5 -> coded.put(Coded.QUERY, string(payload));
                case 6 -> coded.put(Coded.ROUTE, string(payload));
                case 7 -> coded.put(Coded.CLIENT_CERTIFICATE, string(payload));
                case 8 -> coded.put(Coded.CIPHER, string(payload));
                case 9 -> coded.put(Coded.TLS_SESSION, string(payload));
                case 10 -> pairs.put(string(payload), nullableString(payload));
                case 11 -> coded.put(Coded.KEY_SIZE, Integer.toString(payload.getChar()));
                case 12 -> coded.put(Coded.SECRET, string(payload));
                case 13 -> coded.put(Coded.METHOD, string(payload));
                default -> throw new AjpException("unknown attribute " + code);
            }
        }
    }

    /** The length decides whether the next packet is a body, so any doubt about it is fatal. */
    private static long length(HttpFields headers) throws AjpException {
        List<String> lengths = headers.getValuesList(HttpHeader.CONTENT_LENGTH);
        boolean chunked = headers.contains(HttpHeader.TRANSFER_ENCODING);
        if (lengths.isEmpty()) return chunked ? ForwardRequest.CHUNKED : 0;
        if (chunked || lengths.size() > 1) throw new AjpException("a body with two lengths");
        try {
            long length = Long.parseLong(lengths.getFirst());
            if (length < 0) throw new AjpException("negative Content-Length");
            return length;
        } catch (NumberFormatException e) {
            throw new AjpException("Content-Length is not a number");
        }
    }

    private static String decode(List<String> table, int code, String kind) throws AjpException {
        if (code < 1 || code > table.size()) throw new AjpException("unknown " + kind + " " + code);
        return table.get(code - 1);
    }

    private static String string(ByteBuffer payload) throws AjpException {
        return text(payload, payload.getChar());
    }

    private static String nullableString(ByteBuffer payload) throws AjpException {
        int length = payload.getChar();
        return length == NULL_STRING ? null : text(payload, length);
    }

    private static String text(ByteBuffer payload, int length) throws AjpException {
        if (length >= payload.remaining()) throw new AjpException("a string runs past its packet");
        byte[] bytes = new byte[length];
        if (payload.get(bytes).get() != 0) throw new AjpException("unterminated string");
        return new String(bytes, ISO_8859_1);
    }

    private static int unsignedByte(ByteBuffer payload) {
        return payload.get() & 0xFF;
    }
}
