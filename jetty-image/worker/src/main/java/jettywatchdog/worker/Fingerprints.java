package jettywatchdog.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.regex.Pattern;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.server.Request;

/** Keyed hashes, which give no credential away. That of a request tells "the same request from the same client". */
final class Fingerprints {
    private static final String ALGORITHM = "HmacSHA256";

    /** A session id ends in its worker's name, which changes when the session moves. */
    private static final Pattern ROUTE = Pattern.compile("\\.[0-9a-f]{12}(?=[;,]|$)");
    private static final Pattern ROUTE_IN_PATH = Pattern.compile("(;jsessionid=[^;/.]*)\\.[0-9a-f]{12}");

    private final SecretKeySpec key;

    Fingerprints(String secret) {
        this.key = new SecretKeySpec(secret.getBytes(UTF_8), ALGORITHM);
    }

    String of(Request request) {
        return of(
                request.getMethod(),
                request.getHttpURI().getAuthority(),
                ROUTE_IN_PATH.matcher(request.getHttpURI().getPath()).replaceAll("$1"),
                request.getHttpURI().getQuery(),
                Request.getRemoteAddr(request),
                request.getHeaders().get(HttpHeader.AUTHORIZATION),
                ROUTE.matcher(String.join(";", request.getHeaders().getValuesList(HttpHeader.COOKIE))).replaceAll(""));
    }

    String of(String... parts) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            for (String part : parts) mac.update((part == null ? "-" : part.length() + ":" + part).getBytes(UTF_8));
            return HexFormat.of().formatHex(mac.doFinal(), 0, 16);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JVM has " + ALGORITHM, e);
        }
    }
}
