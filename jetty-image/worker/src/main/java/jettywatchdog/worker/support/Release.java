package jettywatchdog.worker.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * What this worker serves, as the entry point has linked it.
 *
 * @param packages those of the application's own code
 */
public record Release(String version, List<String> packages) {
    private static final Path FOLDER = Path.of("/tmp/release");
    public static final Release CURRENT = read();

    private static Release read() {
        try {
            return new Release(Files.readString(FOLDER.resolve("version")).strip(), Files.readAllLines(FOLDER.resolve("packages")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public boolean isDemo() {
        return version.equals("demo");
    }
}
