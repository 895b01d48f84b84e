package jettywatchdog.worker.quarantine;

import java.util.regex.Pattern;
import jettywatchdog.worker.support.KeyedHash;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;

/** Tells "the same request from the same client". */
final class Fingerprints {
    /** A session id ends in its worker's name, which changes when the session moves. */
    private static final Pattern ROUTE = Pattern.compile("\\.[0-9a-f]{12}(?=[;,]|$)");
    private static final Pattern ROUTE_IN_PATH = Pattern.compile("(;jsessionid=[^;/.]*)\\.[0-9a-f]{12}");

    private final KeyedHash hash;

    Fingerprints(String secret) {
        this.hash = new KeyedHash(secret);
    }

    /** Loading the JDK's cryptography would otherwise hold up the first 504. */
    void preload() {
        hash.of();
    }

    String of(Request request) {
        return hash.of(
                request.getMethod(),
                request.getHttpURI().getAuthority(),
                ROUTE_IN_PATH.matcher(request.getHttpURI().getPath()).replaceAll("$1"),
                request.getHttpURI().getQuery(),
                Request.getRemoteAddr(request),
                request.getHeaders().get(HttpHeader.AUTHORIZATION),
                ROUTE.matcher(String.join(";", request.getHeaders().getValuesList(HttpHeader.COOKIE))).replaceAll(""));
    }
}
