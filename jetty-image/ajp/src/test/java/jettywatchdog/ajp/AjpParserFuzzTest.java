package jettywatchdog.ajp;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.eclipse.jetty.http.HttpException;
import org.junit.jupiter.api.Test;

/** Damaged packets end in a request or in a named refusal. Set -Dfuzz.rounds and -Dfuzz.seed to go on longer. */
class AjpParserFuzzTest {
    private static final int[] TELLING_BYTES = {0, 1, 2, 10, 0x7F, 0xA0, 0xFF, '%', '/', ':', ';', '.', '['};
    private static final List<byte[]> SEEDS = List.of(
            Packet.request("/a/b;c=%41", "Host", "[::1]:80", "Content-Length", "12").framed(),
            Packet.request("/", "Transfer-Encoding", "chunked", "Upgrade", "h2c").framed(),
            Packet.head("/tls", true).attribute(5, "a=b").attribute(8, "cipher").bytes(11).number(128)
                    .attribute(10, "AJP_REMOTE_PORT", "65535").attribute(13, "PATCH").signed().framed(),
            Packet.body("some data").framed(),
            Packet.cping().framed());

    @Test
    void noInputEndsInAnUnexpectedException() {
        Random random = new Random(Long.getLong("fuzz.seed", 1));
        long rounds = Long.getLong("fuzz.rounds", 200_000);
        long accepted = 0;
        for (long round = 0; round < rounds; round++) {
            byte[] input = damaged(SEEDS.get(random.nextInt(SEEDS.size())), random);
            try {
                if (read(input)) accepted++;
            } catch (RuntimeException e) {
                throw new AssertionError(HexFormat.of().formatHex(input), e);
            }
        }
        assertTrue(accepted > rounds / 100 && accepted < rounds / 2, "The damage must be neither total nor harmless");
    }

    private static boolean read(byte[] input) {
        try {
            ByteBuffer payload = AjpParser.nextPacket(ByteBuffer.wrap(input));
            if (payload == null) return false;
            try {
                AjpParser.body(payload.slice());
            } catch (AjpException notABody) {
                // Only the connection's state says which kind a packet is, so it is tried as both.
            }
            AjpRequest request = new AjpRequest(AjpParser.request(payload), null, null, null);
            request.head();
            request.getRemoteSocketAddress();
            request.getLocalSocketAddress();
            return true;
        } catch (AjpException | HttpException.RuntimeException refused) {
            return false;
        }
    }

    private static byte[] damaged(byte[] seed, Random random) {
        byte[] bytes = Arrays.copyOf(seed, random.nextInt(8) == 0 ? 4 + random.nextInt(seed.length) : seed.length);
        ByteBuffer.wrap(bytes).putChar(2, (char) (bytes.length - 4));
        for (int changes = random.nextInt(1, 5); changes > 0; changes--) {
            int value = random.nextBoolean() ? random.nextInt() : TELLING_BYTES[random.nextInt(TELLING_BYTES.length)];
            bytes[random.nextInt(bytes.length)] = (byte) value;
        }
        return bytes;
    }
}
