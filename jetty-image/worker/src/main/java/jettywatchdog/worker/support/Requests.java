package jettywatchdog.worker.support;

import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Collectors;
import org.eclipse.jetty.server.Request;

/** How a request is named in logs and incidents, with no query value or session id. */
public final class Requests {
    private static final int MAX_REQUEST_LENGTH = 300;

    private Requests() {}

    /** Apache's id for the request, which leads to its line in the access log. */
    public static String idOf(Request request) {
        return Objects.toString(request.getAttribute("UNIQUE_ID"), "none");
    }

    public static String describe(Request request) {
        return describe(request.getMethod(), request.getHttpURI().getPath(), request.getHttpURI().getQuery());
    }

    /** For example {@code GET /report?month=…}. */
    public static String describe(String method, String path, String query) {
        String text = method + " " + path.replaceAll(";[^/]*", "");
        if (query != null) {
            text += Arrays.stream(query.split("&"))
                    .map(Requests::withoutValue)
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
}
