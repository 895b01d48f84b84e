package jettywatchdog.ajp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.UnknownHostException;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import jettywatchdog.ajp.ForwardRequest.Coded;
import org.eclipse.jetty.http.HttpException;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpScheme;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.http.HttpURI;
import org.eclipse.jetty.http.HttpVersion;
import org.eclipse.jetty.http.MetaData;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.ConnectionMetaData;
import org.eclipse.jetty.server.Connector;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.util.Attributes;
import org.eclipse.jetty.util.HostPort;
import org.eclipse.jetty.util.NanoTime;
import org.eclipse.jetty.util.URIUtil;

/**
 * A forwarded request in Jetty's terms. It stands in for the client's connection too, because
 * addresses and TLS change from one request to the next on the proxy's.
 */
final class AjpRequest extends Attributes.Lazy implements ConnectionMetaData {
    private static final Set<String> METHODS_WITH_BODY = Set.of("POST", "PUT", "PATCH");
    private static final Pattern IPV4 = Pattern.compile("((25[0-5]|2[0-4]\\d|1?\\d?\\d)(\\.(?!$)|$)){4}");
    private static final Pattern PORT = Pattern.compile("\\d{1,5}");

    private final long begin = NanoTime.now();
    private final ForwardRequest forwarded;
    private final Connection connection;
    private final Connector connector;
    private final AjpConnectionFactory factory;
    private ForwardedTls tls;

    AjpRequest(ForwardRequest forwarded, Connection connection, Connector connector, AjpConnectionFactory factory) {
        this.forwarded = forwarded;
        this.connection = connection;
        this.connector = connector;
        this.factory = factory;
    }

    long length() {
        return forwarded.length();
    }

    /** @throws HttpException.RuntimeException with the answer to a request that cannot be served */
    MetaData.Request head() {
        HttpFields headers = forwarded.headers();
        if (headers.contains(HttpHeader.UPGRADE, "websocket")) {
            throw new HttpException.RuntimeException(HttpStatus.NOT_IMPLEMENTED_501,
                    "WebSocket is not available here: AJP cannot upgrade a connection");
        }
        // mod_jk adds "Content-Length: 0" to every request without a body.
        if (length() == 0 && !METHODS_WITH_BODY.contains(forwarded.method())) {
            headers = HttpFields.build(headers).remove(HttpHeader.CONTENT_LENGTH).asImmutable();
        }
        long length = headers.contains(HttpHeader.CONTENT_LENGTH) ? length() : -1;
        try {
            if (forwarded.secure()) tls = ForwardedTls.of(forwarded.coded());
            return new MetaData.Request(begin, forwarded.method(), uri(), getHttpVersion(), headers, length);
        } catch (IllegalArgumentException e) {
            throw new HttpException.RuntimeException(HttpStatus.BAD_REQUEST_400, e);
        }
    }

    /** What the error handler is shown in place of a head that was refused. */
    MetaData.Request placeholderHead() {
        return new MetaData.Request(begin, "GET", HttpURI.from("/"), getHttpVersion(), HttpFields.EMPTY);
    }

    private HttpURI uri() {
        String scheme = (isSecure() ? HttpScheme.HTTPS : HttpScheme.HTTP).asString();
        String host = forwarded.headers().get(HttpHeader.HOST);
        HostPort authority = host == null ? getServerAuthority() : new HostPort(host);
        int port = authority.getPort() == URIUtil.getDefaultPortForScheme(scheme) ? -1 : authority.getPort();
        String query = forwarded.coded().get(Coded.QUERY);
        String target = query == null ? forwarded.path() : forwarded.path() + "?" + query;
        // A query comes as the client's raw bytes, which Jetty's own parser reads as UTF-8.
        return HttpURI.build(forwarded.method(), new String(target.getBytes(ISO_8859_1), UTF_8))
                .scheme(scheme)
                .authority(authority.getHost(), port)
                .asImmutable();
    }

    /** Sets only known names: an attribute of the peer's choice can make a servlet include any file. */
    void exportTo(Attributes request) {
        for (String name : factory.allowedAttributes()) {
            export(request, name, forwarded.attributes().get(name));
        }
        export(request, "REMOTE_USER", forwarded.coded().get(Coded.REMOTE_USER));
        export(request, "AUTH_TYPE", forwarded.coded().get(Coded.AUTH_TYPE));
        export(request, EndPoint.SslSessionData.ATTRIBUTE, tls);
    }

    private static void export(Attributes request, String name, Object value) {
        if (value != null) request.setAttribute(name, value);
    }

    @Override
    public SocketAddress getRemoteSocketAddress() {
        String port = forwarded.attributes().get("AJP_REMOTE_PORT");
        boolean valid = port != null && PORT.matcher(port).matches() && Integer.parseInt(port) <= 0xFFFF;
        return address(forwarded.remoteAddress(), valid ? Integer.parseInt(port) : 0);
    }

    @Override
    public SocketAddress getLocalSocketAddress() {
        return address(forwarded.attributes().get("AJP_LOCAL_ADDR"), forwarded.serverPort());
    }

    /** Takes only literals to the resolver, which then never asks DNS. */
    private static SocketAddress address(String host, int port) {
        String text = Objects.requireNonNullElse(host, "");
        try {
            if (text.contains(":")) return new InetSocketAddress(InetAddress.getByName("[" + text + "]"), port);
            if (IPV4.matcher(text).matches()) return new InetSocketAddress(InetAddress.getByName(text), port);
        } catch (UnknownHostException notALiteral) {
            // It is shown as it came.
        }
        return InetSocketAddress.createUnresolved(text, port);
    }

    @Override
    public HostPort getServerAuthority() {
        return new HostPort(forwarded.serverName(), forwarded.serverPort());
    }

    @Override
    public boolean isSecure() {
        return forwarded.secure();
    }

    @Override
    public HttpVersion getHttpVersion() {
        return Objects.requireNonNullElse(HttpVersion.fromString(getProtocol()), HttpVersion.HTTP_1_1);
    }

    @Override
    public String getProtocol() {
        return forwarded.protocol();
    }

    @Override
    public String getId() {
        return Integer.toHexString(connection.hashCode());
    }

    @Override
    public HttpConfiguration getHttpConfiguration() {
        return factory.getHttpConfiguration();
    }

    @Override
    public Connection getConnection() {
        return connection;
    }

    @Override
    public Connector getConnector() {
        return connector;
    }

    @Override
    public boolean isPersistent() {
        return true;
    }
}
