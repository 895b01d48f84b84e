package jettywatchdog.ajp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;

/** Builds a proxy's packets, with none of the connector's own code. */
final class Packet {
    static final String SECRET = "s3cret";

    private final ByteArrayOutputStream payload = new ByteArrayOutputStream();

    static Packet cping() {
        return new Packet().bytes(10);
    }

    static Packet body(String data) {
        return new Packet().number(data.length()).text(data);
    }

    /** A POST up to its attributes. Headers come as name, value, name, value. */
    static Packet head(String path, boolean secure, String... headers) {
        Packet packet = new Packet().bytes(2, 4).string("HTTP/1.1").string(path).string("192.0.2.7").number(0xFFFF)
                .string("shop.example").number(secure ? 443 : 80).bytes(secure ? 1 : 0).number(headers.length / 2);
        for (String text : headers) packet.string(text);
        return packet;
    }

    static Packet request(String path, String... headers) {
        return head(path, false, headers).signed();
    }

    Packet attribute(int code, String... strings) {
        bytes(code);
        for (String text : strings) string(text);
        return this;
    }

    Packet signed() {
        return attribute(12, SECRET).bytes(0xFF);
    }

    Packet bytes(int... values) {
        for (int value : values) payload.write(value);
        return this;
    }

    Packet number(int value) {
        return bytes(value >> 8, value);
    }

    Packet text(String text) {
        payload.writeBytes(text.getBytes(ISO_8859_1));
        return this;
    }

    Packet string(String text) {
        return number(text.length()).text(text).bytes(0);
    }

    byte[] payload() {
        return payload.toByteArray();
    }

    byte[] framed() {
        return new Packet().number(0x1234).number(payload.size()).text(payload.toString(ISO_8859_1)).payload();
    }
}
