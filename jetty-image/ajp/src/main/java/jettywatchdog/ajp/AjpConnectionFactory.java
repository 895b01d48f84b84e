package jettywatchdog.ajp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Set;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.AbstractConnectionFactory;
import org.eclipse.jetty.server.Connector;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.util.StringUtil;

/** Makes a Jetty connector speak AJP13. The proxy must be set to packets of 64 KB. */
public final class AjpConnectionFactory extends AbstractConnectionFactory
        implements HttpConfiguration.ConnectionFactory {
    private final HttpConfiguration configuration;
    private final byte[] secret;
    private final Set<String> allowedAttributes;
    private volatile boolean fenced;

    /**
     * @param secret what the proxy must send with every request
     * @param allowedAttributes the proxy's attributes that applications may see; others are dropped
     */
    public AjpConnectionFactory(HttpConfiguration configuration, String secret, String... allowedAttributes) {
        super("ajp13");
        if (secret == null || secret.isBlank()) throw new IllegalArgumentException("AJP needs a secret");
        this.configuration = configuration;
        this.secret = secret.getBytes(UTF_8);
        this.allowedAttributes = Set.of(allowedAttributes);
    }

    /** For Jetty's XML: the secret comes from a file, and the attributes are separated by commas. */
    public static AjpConnectionFactory from(HttpConfiguration configuration, String secretFile, String allowedAttributes)
            throws IOException {
        if (secretFile == null) throw new IllegalArgumentException("AJP needs a secret: set jetty.ajp.secretFile");
        String secret = Files.readString(Path.of(secretFile)).strip();
        return new AjpConnectionFactory(configuration, secret, StringUtil.csvSplit(allowedAttributes));
    }

    /**
     * Takes no new requests from a proxy that sends a CPing before each. The CPing's connection is
     * closed, and the proxy takes the request, undelivered, to another server.
     */
    public void fence() {
        fenced = true;
    }

    /** Whether every request that {@code connector} took, or promised to take, has its answer written. */
    public static boolean isQuiet(Connector connector) {
        return connector.getConnectedEndPoints().stream()
                .noneMatch(endPoint -> endPoint.getConnection() instanceof AjpConnection ajp && ajp.isBusy());
    }

    @Override
    public Connection newConnection(Connector connector, EndPoint endPoint) {
        return configure(new AjpConnection(this, connector, endPoint), connector, endPoint);
    }

    @Override
    public HttpConfiguration getHttpConfiguration() {
        return configuration;
    }

    boolean isFenced() {
        return fenced;
    }

    boolean isSecret(String offered) {
        return offered != null && MessageDigest.isEqual(offered.getBytes(ISO_8859_1), secret);
    }

    Set<String> allowedAttributes() {
        return allowedAttributes;
    }
}
