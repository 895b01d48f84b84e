package jettywatchdog.ajp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Map;
import javax.net.ssl.SSLSession;
import jettywatchdog.ajp.ForwardRequest.Coded;
import org.eclipse.jetty.io.EndPoint;

/** The client's TLS session, from which Jetty derives the servlet API's standard attributes. */
record ForwardedTls(String sslSessionId, String cipherSuite, X509Certificate[] peerCertificates, int keySize)
        implements EndPoint.SslSessionData {

    static ForwardedTls of(Map<Coded, String> coded) {
        return new ForwardedTls(
                coded.get(Coded.TLS_SESSION),
                coded.get(Coded.CIPHER),
                certificates(coded.getOrDefault(Coded.CLIENT_CERTIFICATE, "")),
                Integer.parseInt(coded.getOrDefault(Coded.KEY_SIZE, "0")));
    }

    private static X509Certificate[] certificates(String pem) {
        if (pem.isEmpty()) return null;
        try {
            return CertificateFactory.getInstance("X.509")
                    .generateCertificates(new ByteArrayInputStream(pem.getBytes(ISO_8859_1)))
                    .toArray(X509Certificate[]::new);
        } catch (CertificateException e) {
            throw new IllegalArgumentException("Unreadable client certificate", e);
        }
    }

    /** The session itself stays in the proxy. */
    @Override
    public SSLSession sslSession() {
        return null;
    }
}
