package jettywatchdog.worker.support;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Properties;

/** The way to the watchdog's PostgreSQL, as this pool's own role. */
public final class Database {
    private static final Path DRIVER = Path.of("/opt/watchdog/postgresql.jar");
    private static Driver driver;

    private Database() {}

    /** @param timeout for each step of connecting, and for each answer afterwards */
    public static Connection connect(Duration timeout) throws SQLException {
        try {
            Properties options = new Properties();
            options.setProperty("user", Secrets.read("db-role"));
            options.setProperty("password", Secrets.read("db-password"));
            options.setProperty("connectTimeout", Long.toString(timeout.toSeconds()));
            options.setProperty("socketTimeout", Long.toString(timeout.toSeconds()));
            options.setProperty("sslResponseTimeout", Long.toString(timeout.toMillis()));
            return driver().connect(Secrets.read("db-url"), options);
        } catch (IOException | ReflectiveOperationException e) {
            throw new SQLException(e);
        }
    }

    /** In a loader of its own, so that an application's DriverManager finds only its own driver. */
    private static synchronized Driver driver() throws IOException, ReflectiveOperationException {
        if (driver == null) {
            ClassLoader loader = new URLClassLoader(new URL[] {DRIVER.toUri().toURL()}, ClassLoader.getPlatformClassLoader());
            driver = (Driver) loader.loadClass("org.postgresql.Driver").getConstructor().newInstance();
        }
        return driver;
    }
}
