package demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.ServletException;
import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Phaser;

/** An ordinary servlet with two ordinary bugs. It knows nothing of the watchdog. */
@WebServlet(urlPatterns = {"", "/worker", "/slow", "/loop", "/deadlock"}, loadOnStartup = 1)
public class Demo extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final String WORKER = System.getenv("HOSTNAME");

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
        response.setHeader("Cache-Control", "no-store");
        response.setContentType("text/plain;charset=utf-8");
        switch (request.getServletPath()) {
            case "/worker" -> {}
            case "/slow" -> takeTwoSeconds();
            case "/loop" -> loopForEver();
            case "/deadlock" -> deadlock();
            default -> {
                showPage(response);
                return;
            }
        }
        response.getWriter().println(WORKER);
    }

    private static void showPage(HttpServletResponse response) throws IOException {
        response.setContentType("text/html;charset=utf-8");
        try (InputStream page = Demo.class.getResourceAsStream("index.html")) {
            response.getWriter().write(new String(page.readAllBytes(), UTF_8).replace("{worker}", WORKER));
        }
    }

    private static void takeTwoSeconds() throws ServletException {
        try {
            Thread.sleep(2000);
        } catch (InterruptedException e) {
            throw new ServletException(e);
        }
    }

    private static void loopForEver() {
        while (true) {}
    }

    private static void deadlock() {
        Object savings = new Object();
        Object checking = new Object();
        Phaser bothHoldOne = new Phaser(2);
        new Thread(() -> transfer(checking, savings, bothHoldOne)).start();
        transfer(savings, checking, bothHoldOne);
    }

    private static void transfer(Object from, Object to, Phaser bothHoldOne) {
        synchronized (from) {
            bothHoldOne.arriveAndAwaitAdvance();
            synchronized (to) {
                throw new AssertionError("The other thread never lets go of this lock");
            }
        }
    }
}
