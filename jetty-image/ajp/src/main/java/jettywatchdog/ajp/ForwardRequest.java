package jettywatchdog.ajp;

import java.util.Map;
import org.eclipse.jetty.http.HttpFields;

/**
 * A request's head as the proxy sent it.
 *
 * @param length the body's size in bytes, or {@link #CHUNKED}
 * @param attributes the free name/value pairs
 */
record ForwardRequest(
        String method,
        String protocol,
        String path,
        String remoteAddress,
        String serverName,
        int serverPort,
        boolean secure,
        HttpFields headers,
        long length,
        Map<Coded, String> coded,
        Map<String, String> attributes) {

    static final long CHUNKED = -1;

    /** The attributes that the protocol gives a number of their own. */
    enum Coded {
        REMOTE_USER,
        AUTH_TYPE,
        QUERY,
        ROUTE,
        CLIENT_CERTIFICATE,
        CIPHER,
        TLS_SESSION,
        KEY_SIZE,
        SECRET,
        METHOD
    }

    /** A record's own text would show the secret and the cookies. */
    @Override
    public String toString() {
        return method + " " + path;
    }
}
