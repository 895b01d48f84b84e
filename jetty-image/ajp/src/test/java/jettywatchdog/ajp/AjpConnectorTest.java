package jettywatchdog.ajp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.eclipse.jetty.io.ArrayByteBufferPool;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The connector on a plain Jetty, with what mod_jk itself would never send. */
@Timeout(60)
class AjpConnectorTest {
    private static final int THREADS = 8;
    private static final int FLOOD = 32 << 20; // More than a socket's buffers take.

    private final ArrayByteBufferPool.Tracking buffers = new ArrayByteBufferPool.Tracking();
    private final Server server = new Server(new QueuedThreadPool(THREADS), null, buffers);
    private final AjpConnectionFactory factory = new AjpConnectionFactory(new HttpConfiguration(), Packet.SECRET, "ALLOWED");
    private final ServerConnector connector = new ServerConnector(server, 1, 1, factory);
    private final List<Request> handled = new CopyOnWriteArrayList<>();
    private final CountDownLatch release = new CountDownLatch(1);
    private final Semaphore answered = new Semaphore(0);
    private final List<Proxy> proxies = new ArrayList<>();

    private class Application extends Handler.Abstract {
        @Override
        public boolean handle(Request request, Response response, Callback callback) throws Exception {
            handled.add(request);
            switch (request.getHttpURI().getPath()) {
                case "/echo" -> Content.Sink.write(response, true, Content.Source.asString(request), callback);
                case "/block" -> {
                    release.await();
                    callback.succeeded();
                }
                case "/linger" -> {
                    Content.Sink.write(response, true, "early", callback);
                    release.await();
                }
                case "/ask-and-answer" -> {
                    Callback.Completable written = new Callback.Completable();
                    request.demand(() -> callback.completeWith(written));
                    Content.Sink.write(response, true, "answered", written);
                }
                case "/flood" -> {
                    response.write(true, ByteBuffer.allocate(FLOOD), callback);
                    answered.release();
                }
                case "/hasty" -> { // As the servlet container's error handler does it.
                    ByteBuffer page = BufferUtil.toBuffer("sorry");
                    response.write(true, page, Callback.NOOP);
                    callback.succeeded();
                    Arrays.fill(page.array(), (byte) 0);
                    answered.release();
                }
                default -> Content.Sink.write(response, true, "hello", callback);
            }
            return true;
        }
    }

    @BeforeEach
    void start() throws Exception {
        connector.setHost("127.0.0.1");
        connector.setAcceptQueueSize(1024);
        server.addConnector(connector);
        server.setHandler(new Application());
        server.start();
    }

    @AfterEach
    void stopAndCheckForLeaks() throws Exception {
        release.countDown();
        for (Proxy proxy : proxies) proxy.close();
        await(() -> connector.getConnectedEndPoints().isEmpty());
        server.stop();
        assertEquals("", buffers.dumpLeaks());
    }

    private Proxy connect() throws IOException {
        proxies.add(new Proxy(connector.getLocalPort()));
        return proxies.getLast();
    }

    private static void await(BooleanSupplier condition) throws InterruptedException {
        for (int tries = 0; !condition.getAsBoolean(); tries++) {
            assertTrue(tries < 2000, "The condition is still false");
            Thread.sleep(5);
        }
    }

    static Stream<byte[]> malformed() {
        return Stream.concat(
                Stream.of("GET / HTTP/1.1\r\n\r\n".getBytes(), new byte[] {0x12, 0x34, -1, -1}),
                Stream.of(
                        new Packet(),
                        new Packet().bytes(7), // Shutdown.
                        new Packet().bytes(2, 4).number(500).text("short"),
                        Packet.head("/", false).bytes(0xFF),
                        Packet.head("/", false).attribute(12, "wrong").bytes(0xFF),
                        Packet.head("/", false).attribute(12, Packet.SECRET),
                        Packet.head("/", false).attribute(99, "unknown").signed(),
                        Packet.request("/").bytes(0),
                        Packet.request("/", "Content-Length", "-1"),
                        Packet.request("/", "Content-Length", "five"),
                        Packet.request("/", "Content-Length", "1", "Content-Length", "2"),
                        Packet.request("/", "Content-Length", "1", "Transfer-Encoding", "chunked"))
                        .map(Packet::framed));
    }

    @ParameterizedTest
    @MethodSource
    void malformed(byte[] bytes) throws Exception {
        Proxy bystander = connect().send(Packet.request("/echo", "Content-Length", "2"));

        assertTrue(connect().send(bytes).isRefused());

        assertEquals(List.of(), handled);
        assertEquals("200 ok", bystander.send(Packet.body("ok")).response());
    }

    @Test
    void aSecretIsMandatory() {
        assertThrows(IllegalArgumentException.class, () -> new AjpConnectionFactory(new HttpConfiguration(), " "));
    }

    @Test
    void aBodyLongerThanDeclaredNeverReachesTheApplication() throws Exception {
        assertTrue(connect().send(Packet.request("/echo", "Content-Length", "2")).send(Packet.body("three")).isRefused());
        assertEquals(List.of(), handled);
    }

    @Test
    void aBodyThatLooksLikeARequestIsNotOne() throws Exception {
        assertTrue(connect().send(Packet.request("/echo", "Content-Length", "999")).send(Packet.request("/")).isRefused());
        assertEquals(List.of(), handled);
    }

    @Test
    void aRequestWhoseFirstBodyPacketNeverComesIsNotDelivered() throws Exception {
        Proxy proxy = connect().send(Packet.request("/", "Content-Length", "2"));
        proxy.hangUp();
        assertTrue(proxy.isRefused());
        assertEquals(List.of(), handled);
    }

    @Test
    void aBodyThatEndsEarlyIsAnErrorAndNotAShortBody() throws Exception {
        Proxy proxy = connect().send(Packet.request("/echo", "Content-Length", "9")).send(Packet.body("part"));
        assertTrue(proxy.expect(Proxy.ASK_FOR_BODY).send(Packet.body("")).response().startsWith("500 "));
    }

    @Test
    void aReaderGetsItsThreadBackWhenTheProxyHangsUp() throws Exception {
        for (int each = 0; each < 2 * THREADS; each++) {
            Proxy proxy = connect().send(Packet.request("/echo", "Content-Length", "9")).send(Packet.body("part"));
            proxy.expect(Proxy.ASK_FOR_BODY).hangUp();
        }
        assertEquals("200 hello", connect().send(Packet.request("/")).response());
    }

    @Test
    void packetsMayArriveByteByByte() throws Exception {
        Proxy proxy = connect();
        for (byte each : Packet.request("/echo", "Content-Length", "2").framed()) proxy.send(each);
        for (byte each : Packet.body("ok").framed()) proxy.send(each);
        assertEquals("200 ok", proxy.response());
    }

    @Test
    void aBodyPacketThatCrossesTheResponseIsDropped() throws Exception {
        Proxy proxy = connect().send(Packet.request("/ask-and-answer", "Transfer-Encoding", "chunked"));
        assertEquals("200 answered", proxy.expect(Proxy.ASK_FOR_BODY).response());
        assertEquals("200 hello", proxy.send(Packet.body("late")).send(Packet.request("/")).response());
    }

    @Test
    void anErrorPageArrivesThoughItsWriteHasToWait() throws Exception {
        Proxy proxy = connect();
        for (String path : List.of("/flood", "/hasty")) {
            proxy.send(Packet.request(path));
            answered.acquire();
        }
        assertEquals("200 ".length() + FLOOD, proxy.response().length());
        assertEquals("200 sorry", proxy.response());
    }

    @Test
    void aHandlerThatLingersDoesNotHoldUpTheNextRequest() throws Exception {
        Proxy proxy = connect();
        assertEquals("200 early", proxy.send(Packet.request("/linger")).response());
        assertEquals("200 hello", proxy.send(Packet.cping()).expect(Proxy.CPONG).send(Packet.request("/")).response());
    }

    @Test
    void idleConnectionsAndCPingsNeedNoThread() throws Exception {
        for (int i = 0; i < 200; i++) connect().send(Packet.cping()).expect(Proxy.CPONG);
        for (Proxy proxy : proxies.subList(0, THREADS)) proxy.send(Packet.request("/block"));
        await(() -> ((QueuedThreadPool) server.getThreadPool()).getQueueSize() > 0);
        for (Proxy proxy : proxies.subList(THREADS, 200)) proxy.send(Packet.cping()).expect(Proxy.CPONG);
    }

    @Test
    void aFenceRefusesCPingsAndKeepsThePromiseOfAnEarlierCPong() throws Exception {
        Proxy promised = connect().send(Packet.cping()).expect(Proxy.CPONG);
        factory.fence();

        assertTrue(connect().send(Packet.cping()).isRefused());
        assertFalse(AjpConnectionFactory.isQuiet(connector));
        assertEquals("200 hello", promised.send(Packet.request("/")).response());
        await(() -> AjpConnectionFactory.isQuiet(connector));
    }

    @Test
    void onlyAllowedAttributesReachTheApplication() throws Exception {
        connect().send(Packet.head("/", false)
                .attribute(10, "ALLOWED", "yes")
                .attribute(10, "jakarta.servlet.include.path_info", "/WEB-INF/web.xml")
                .attribute(3, "ada")
                .signed()).response();

        Request request = handled.getFirst();
        assertEquals(List.of("ALLOWED", "REMOTE_USER"), List.copyOf(new TreeSet<>(request.getAttributeNameSet())));
        assertEquals("yes", request.getAttribute("ALLOWED"));
    }

    @Test
    void eachRequestOnAConnectionHasItsOwnClientAndTls(@TempDir Path folder) throws Exception {
        Proxy proxy = connect();
        proxy.send(Packet.head("/", true)
                .attribute(7, certificate(folder)).attribute(8, "TLS_AES_256_GCM_SHA384").attribute(9, "5e55")
                .bytes(11).number(256).attribute(10, "AJP_REMOTE_PORT", "4321").signed()).response();
        proxy.send(Packet.request("/")).response();

        Request secure = handled.get(0);
        var tls = (EndPoint.SslSessionData) secure.getAttribute(EndPoint.SslSessionData.ATTRIBUTE);
        assertEquals("https://shop.example/", secure.getHttpURI().toString());
        assertEquals("192.0.2.7:4321", Request.getRemoteAddr(secure) + ":" + Request.getRemotePort(secure));
        assertEquals("TLS_AES_256_GCM_SHA384 5e55 256", tls.cipherSuite() + " " + tls.sslSessionId() + " " + tls.keySize());
        assertEquals("CN=ada", tls.peerCertificates()[0].getSubjectX500Principal().getName());
        assertTrue(secure.isSecure());
        assertFalse(handled.get(1).isSecure());
        assertEquals(0, Request.getRemotePort(handled.get(1)));
    }

    @Test
    void whatOnlyTheClientGotWrongIsAnsweredAndTheConnectionLivesOn() throws Exception {
        Proxy proxy = connect();
        for (Packet bad : List.of(
                Packet.request("/%zz"),
                Packet.request("/../up"),
                Packet.request("/", "Host", "a:b:c"),
                Packet.head("/", true).attribute(7, "no certificate").signed())) {
            assertTrue(proxy.send(bad).response().startsWith("400 "));
        }
        assertEquals("200 hello", proxy.send(Packet.request("/")).response());
    }

    private static String certificate(Path folder) throws Exception {
        for (String command : List.of("-genkeypair -keyalg EC -dname CN=ada", "-exportcert -rfc -file ada.pem")) {
            String line = "keytool -keystore keys -storepass unused " + command;
            assertEquals(0, new ProcessBuilder(line.split(" ")).directory(folder.toFile()).start().waitFor());
        }
        return Files.readString(folder.resolve("ada.pem"));
    }
}
