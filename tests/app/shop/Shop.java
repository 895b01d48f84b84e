package shop;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import jakarta.servlet.ServletException;
import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import javax.naming.InitialContext;
import javax.naming.NamingException;
import javax.sql.DataSource;

/** The application under test. Each request with an id leaves a line in the file "deliveries". */
@WebServlet(urlPatterns = {"/do/*"}, loadOnStartup = 1, asyncSupported = true)
public class Shop extends HttpServlet {
    private static final long serialVersionUID = 1;
    static final String WORKER = System.getenv("HOSTNAME");
    private static final byte[] TEXT = "x".repeat(1 << 20).getBytes();
    private static final List<byte[]> KEPT = new ArrayList<>();

    /** Files in the shared working directory make a worker start slowly, or not at all. */
    @Override
    public void init() throws ServletException {
        try {
            if (Files.exists(Path.of("fail-to-start"))) throw new IllegalStateException("the ledger is missing");
            if (getServletContext().getResource("/fail-to-start") != null) throw new IllegalStateException("this build is broken");
            Path delay = Path.of("start-delay");
            if (Files.exists(delay)) Thread.sleep(Long.parseLong(Files.readString(delay).strip()));
        } catch (IOException | InterruptedException e) {
            throw new ServletException(e);
        }
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("The hook has run")));
        if (Boolean.getBoolean("shop.jobs")) Thread.ofPlatform().daemon().start(Shop::runJobs);
    }

    private static void runJobs() {
        try {
            for (; ; Runaways.sleep(100)) Files.writeString(Path.of("jobs"), WORKER + "\n", CREATE, APPEND);
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public void destroy() {
        System.out.println("The shop has closed");
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        String id = request.getHeader("X-Test-Id");
        if (id != null) Files.writeString(Path.of("deliveries"), id + " " + WORKER + "\n", CREATE, APPEND);
        response.setContentType("text/plain;charset=utf-8");
        response.setHeader("X-Worker", WORKER);
        try {
            act(request.getPathInfo().substring(1), request, response);
        } catch (InterruptedException e) {
            throw new ServletException(e);
        }
    }

    private void act(String action, HttpServletRequest request, HttpServletResponse response)
            throws IOException, InterruptedException {
        switch (action) {
            case "work" -> {
                Thread.sleep(number(request, "ms"));
                response.getWriter().print(summary(request.getInputStream()));
            }
            case "burn" -> {
                var threads = ManagementFactory.getThreadMXBean();
                long until = threads.getCurrentThreadCpuTime() + number(request, "ms") * 1_000_000;
                while (threads.getCurrentThreadCpuTime() < until) Thread.onSpinWait();
            }
            case "loop-if" -> {
                boolean poisoned = Files.exists(Path.of(request.getParameter("file")))
                        || new String(request.getInputStream().readAllBytes()).equals("poison");
                if (poisoned) Runaways.run("loop", request, response);
            }
            case "loop-while" -> {
                Path file = Path.of(request.getParameter("file"));
                Runnable loop = () -> {
                    while (Files.exists(file)) Thread.onSpinWait();
                    System.out.println("The loop has ended");
                };
                if (request.getParameter("async") != null) request.startAsync().start(loop);
                else loop.run();
            }
            case "policy" -> { // Of Linux's scheduler: 0 is the normal one.
                String stat = Files.readString(Path.of("/proc/thread-self/stat"));
                Thread.sleep(number(request, "ms"));
                response.getWriter().print(stat.substring(stat.lastIndexOf(')') + 2).split(" ")[38]);
            }
            case "sql" -> sql(request, response);
            case "fill-heap" -> {
                for (List<byte[]> kept = new ArrayList<>(); ; ) kept.add(new byte[1 << 22]);
            }
            case "fill-container" -> { // Each half is within the JVM's own limits.
                List<Object> kept = new ArrayList<>();
                for (int i = 0; i < 130; i++) kept.addAll(List.of(new byte[1 << 22], ByteBuffer.allocateDirect(1 << 22)));
                response.getWriter().print(kept.size());
            }
            case "exit" -> System.exit(0);
            case "bytes" -> bytes(request, response);
            case "text" -> {
                response.setContentLengthLong(number(request, "size"));
                for (long left = number(request, "size"); left > 0; left -= TEXT.length) {
                    response.getOutputStream().write(TEXT, 0, (int) Math.min(left, TEXT.length));
                }
            }
            case "drip" -> {
                for (long i = 0; i < number(request, "count"); i++) {
                    response.getWriter().println("event " + i);
                    response.flushBuffer();
                    Thread.sleep(number(request, "ms"));
                }
            }
            case "suspend" -> {
                var async = request.startAsync();
                long milliseconds = number(request, "ms");
                Thread.ofPlatform().start(() -> {
                    Runaways.sleep(milliseconds);
                    async.dispatch("/do/work?ms=0");
                });
            }
            case "answer-then-work" -> {
                response.getWriter().append("answered").close();
                Thread.sleep(number(request, "ms"));
                Files.writeString(Path.of(request.getParameter("file")), "done");
            }
            case "status" -> response.setStatus((int) number(request, "code"));
            case "redirect" -> response.sendRedirect("elsewhere?a=b");
            case "header" -> {
                response.addHeader("X-Big", "h".repeat((int) number(request, "size")));
                response.addHeader("X-Odd", "caf\u00e9 \u20ac\r\nX-Injected: yes");
                response.addHeader("Set-Cookie", "a=1");
                response.addHeader("Set-Cookie", "b=2");
            }
            case "throw" -> throw new IllegalStateException("on purpose");
            case "throw-midway" -> {
                response.getWriter().println("the first half");
                response.flushBuffer();
                throw new IllegalStateException("on purpose");
            }
            case "visit" -> {
                HttpSession session = request.getSession();
                int visits = session.getAttribute("visits") instanceof Integer before ? before + 1 : 1;
                session.setAttribute("visits", visits);
                response.getWriter().print(visits);
            }
            case "write" -> Files.write(Path.of(request.getParameter("file")), request.getInputStream().readAllBytes());
            case "read" -> response.getOutputStream().write(Files.readAllBytes(Path.of(request.getParameter("file"))));
            case "upload" -> Files.write(
                    Path.of(getServletContext().getRealPath("/"), request.getParameter("file")), request.getInputStream().readAllBytes());
            case "jndi" -> jndi(response);
            case "client" -> response.getWriter().print(String.join(" ", request.getRemoteAddr(), request.getRequestURL(),
                    String.valueOf(request.isSecure()), request.getHeader("X-Forwarded-Host")));
            case "keep" -> KEPT.add(new byte[(int) number(request, "mb") << 20]);
            case "hang-at-exit" -> Runtime.getRuntime().addShutdownHook(new Thread(() -> Runaways.sleep(Long.MAX_VALUE)));
            case "api" -> response.getWriter().print(getServletContext().getMajorVersion() + "." + getServletContext().getMinorVersion());
            case "burn-aside" -> Thread.ofPlatform().name("indexer").daemon().start(Runaways::loop);
            case "home" -> response.getWriter().print(System.getProperty("user.home"));
            case "property" -> response.getWriter().print(System.getProperty(request.getParameter("name")));
            default -> Runaways.run(action, request, response);
        }
    }

    /** Updates a row in the application's own database, and may never commit. */
    private static void sql(HttpServletRequest request, HttpServletResponse response) throws IOException {
        try (Connection connection = DriverManager.getConnection("jdbc:postgresql://ledger/postgres?user=postgres")) {
            connection.setAutoCommit(false);
            connection.createStatement().execute("update accounts set balance = balance + 1");
            if (request.getParameter("hold") != null) Runaways.run("loop", request, response);
            connection.commit();
            response.getWriter().print("booked");
        } catch (SQLException e) {
            throw new IOException(e);
        }
    }

    private void jndi(HttpServletResponse response) throws IOException {
        try (Connection connection = InitialContext.<DataSource>doLookup("java:comp/env/jdbc/ledger").getConnection()) {
            response.getWriter().print(connection.getMetaData().getUserName() + " " + InitialContext.doLookup("java:comp/env/vat")
                    + " " + getServletContext().getInitParameter("colour"));
        } catch (NamingException | SQLException e) {
            throw new IOException(e);
        }
    }

    /** The bytes 0 to 250, over and over. */
    private static void bytes(HttpServletRequest request, HttpServletResponse response) throws IOException {
        long left = number(request, "size");
        if (request.getParameter("sized") != null) response.setContentLengthLong(left);
        byte[] block = new byte[251 * 1000];
        for (int i = 0; i < block.length; i++) block[i] = (byte) (i % 251);
        for (; left > 0; left -= block.length) {
            response.getOutputStream().write(block, 0, (int) Math.min(left, block.length));
        }
    }

    /** The length and the checksum. */
    static String summary(InputStream body) throws IOException {
        CheckedInputStream checked = new CheckedInputStream(body, new CRC32());
        return checked.transferTo(OutputStream.nullOutputStream()) + " " + checked.getChecksum().getValue();
    }

    private static long number(HttpServletRequest request, String name) {
        String value = request.getParameter(name);
        return value == null ? 0 : Long.parseLong(value);
    }
}
