import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.annotation.WebFilter;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The peer's health endpoint: /health answers 503 while any request is past the limit. */
@WebFilter(value = "/*", asyncSupported = true)
public class Overdue extends HttpFilter {
    private static final long LIMIT = Long.parseLong(System.getenv("LIMIT_MS")) * 1_000_000;
    private final Map<Thread, Long> began = new ConcurrentHashMap<>();

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        long now = System.nanoTime();
        if (request.getRequestURI().equals("/health")) {
            response.setStatus(began.values().stream().anyMatch(time -> now - time > LIMIT) ? 503 : 200);
            return;
        }
        began.put(Thread.currentThread(), now);
        try {
            chain.doFilter(request, response);
        } finally {
            began.remove(Thread.currentThread());
        }
    }
}
