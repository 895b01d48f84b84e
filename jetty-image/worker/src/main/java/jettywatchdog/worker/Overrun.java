package jettywatchdog.worker;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.eclipse.jetty.server.Request;

/** The evidence against a runaway. It is stored and logged, so it holds no query value or session id. */
record Overrun(String request, String requestId, Duration limit, Thread.State state, List<StackTraceElement> stack) {
    private static final int MAX_REQUEST_LENGTH = 300;
    private static final int MAX_FRAMES = 256;

    static Overrun capture(Request request, Thread thread, Duration limit) {
        return new Overrun(
                describe(request),
                ErrorPage.idOf(request),
                limit,
                thread.getState(),
                List.of(thread.getStackTrace()));
    }

    static String describe(Request request) {
        return describe(request.getMethod(), request.getHttpURI().getPath(), request.getHttpURI().getQuery());
    }

    /** For example {@code GET /report?month=…}. */
    static String describe(String method, String path, String query) {
        String text = method + " " + path.replaceAll(";[^/]*", "");
        if (query != null) {
            text += Arrays.stream(query.split("&"))
                    .map(Overrun::withoutValue)
                    .collect(Collectors.joining("&", "?", ""));
        }
        text = text.replaceAll("[^ -~…]", "?");
        return text.length() > MAX_REQUEST_LENGTH ? text.substring(0, MAX_REQUEST_LENGTH) + "…" : text;
    }

    /** A bare token has no name to keep, and neither has one that ends in base64's padding. */
    private static String withoutValue(String parameter) {
        String[] parts = parameter.split("=", 2);
        boolean named = parts.length == 2 && !parts[1].replace("=", "").isEmpty();
        return named ? parts[0] + "=…" : "…";
    }

    Map<String, Object> toJson() {
        return Map.of(
                "request", request,
                "request_id", requestId,
                "limit", limit.toMillis() / 1000.0,
                "state", state.name(),
                "stack", frames());
    }

    /** A deep stack loses its middle: a recursion's caller is as telling as its innermost call. */
    private List<String> frames() {
        List<String> frames = stack.stream().map(Overrun::frame).collect(Collectors.toList());
        if (frames.size() > MAX_FRAMES) frames.subList(MAX_FRAMES / 2, frames.size() - MAX_FRAMES / 2).clear();
        return frames;
    }

    /** As in a printed stack trace, but without the module and class loader in front. */
    private static String frame(StackTraceElement frame) {
        return new StackTraceElement(frame.getClassName(), frame.getMethodName(), frame.getFileName(), frame.getLineNumber())
                .toString();
    }
}
