package jettywatchdog.worker.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

public final class Secrets {
    private Secrets() {}

    public static String read(String name) throws IOException {
        return Files.readString(Path.of("/run/secrets", name));
    }
}
