package jettywatchdog.worker.session;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.NotSerializableException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.ConcurrentModificationException;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import jettywatchdog.worker.support.KeyedHash;
import org.eclipse.jetty.session.SessionData;
import org.eclipse.jetty.util.ClassLoadingObjectInputStream;

/**
 * A session as bytes, and those as the database may see them. It gets neither a session's id nor its
 * content, and only what this pool has sealed is ever deserialised.
 */
final class SessionCodec {
    private static final int LARGEST = 8 << 20;
    private static final int NONCE_LENGTH = 12;
    private static final byte FORMAT = 1;

    /** Says why, as the end of a sentence. */
    static final class UnstorableException extends Exception {
        private static final long serialVersionUID = 1;

        UnstorableException(String reason) {
            super(reason);
        }
    }

    private final SecureRandom random = new SecureRandom();
    private final KeyedHash hash;

    SessionCodec(String secret) {
        this.hash = new KeyedHash(secret);
    }

    String keyOf(String application, String id) {
        return hash.of("key", application, id);
    }

    /** @throws ConcurrentModificationException while another request changes an attribute */
    static byte[] serialize(SessionData session) throws UnstorableException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        Map<String, Object> attributes = new TreeMap<>(session.getAllAttributes());
        String name = null;
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeLong(session.getCreated());
            out.writeLong(session.getMaxInactiveMs());
            out.writeInt(attributes.size());
            for (Map.Entry<String, Object> attribute : attributes.entrySet()) {
                out.writeUTF(name = attribute.getKey());
                out.writeObject(attribute.getValue());
                if (bytes.size() > LARGEST) throw new UnstorableException("its attribute \"" + name + "\" takes it past 8 MiB");
            }
        } catch (ConcurrentModificationException e) {
            throw e;
        } catch (IOException | RuntimeException | Error e) {
            throw new UnstorableException("its attribute \"" + name + "\" cannot be serialised (" + describe(e) + ")");
        }
        return bytes.toByteArray();
    }

    /** Other messages may quote a session's content. */
    static String describe(Throwable failure) {
        boolean namesAClass = failure instanceof NotSerializableException || failure instanceof InvalidClassException
                || failure instanceof ClassNotFoundException || failure instanceof NoClassDefFoundError;
        return namesAClass ? failure.toString() : failure.getClass().getName();
    }

    /** Must run with the application's class loader. */
    static SessionData deserialize(String id, byte[] bytes) throws IOException, ClassNotFoundException {
        try (ObjectInputStream in = new ApplicationObjects(bytes)) {
            long now = System.currentTimeMillis();
            SessionData session = new SessionData(id, "", "", in.readLong(), now, now, in.readLong());
            for (int left = in.readInt(); left > 0; left--) session.setAttribute(in.readUTF(), in.readObject());
            session.setLastSaved(now);
            return session;
        }
    }

    private static final class ApplicationObjects extends ClassLoadingObjectInputStream {
        ApplicationObjects(byte[] bytes) throws IOException {
            super(new ByteArrayInputStream(bytes));
        }

        /** A container-managed login is of a class that the application's loader hides. */
        @Override
        public Class<?> resolveClass(ObjectStreamClass type) throws IOException, ClassNotFoundException {
            try {
                return super.resolveClass(type);
            } catch (ClassNotFoundException e) {
                return Class.forName(type.getName(), false, Thread.currentThread().getContextClassLoader().getParent());
            }
        }
    }

    static byte[] digest(byte[] bytes) {
        try {
            return MessageDigest.getInstance("SHA-256").digest(bytes);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JVM has SHA-256", e);
        }
    }

    /** The format's number, a nonce, and the bytes under AES-GCM. */
    byte[] seal(String key, byte[] bytes) {
        byte[] nonce = new byte[NONCE_LENGTH];
        random.nextBytes(nonce);
        try {
            byte[] sealed = cipher(Cipher.ENCRYPT_MODE, key, nonce, 0).doFinal(bytes);
            return ByteBuffer.allocate(1 + NONCE_LENGTH + sealed.length).put(FORMAT).put(nonce).put(sealed).array();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JVM has AES-GCM", e);
        }
    }

    byte[] unseal(String key, byte[] row) throws GeneralSecurityException {
        return cipher(Cipher.DECRYPT_MODE, key, row, 1).doFinal(row, 1 + NONCE_LENGTH, row.length - 1 - NONCE_LENGTH);
    }

    /** Each session has a cipher key of its own, so a row cannot be passed off as another's. */
    private Cipher cipher(int mode, String key, byte[] nonce, int offset) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        byte[] secret = HexFormat.of().parseHex(hash.of("cipher", key));
        cipher.init(mode, new SecretKeySpec(secret, "AES"), new GCMParameterSpec(128, nonce, offset, NONCE_LENGTH));
        return cipher;
    }
}
