package jettywatchdog.worker;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

final class Secrets {
    private Secrets() {}

    static String read(String name) throws IOException {
        return Files.readString(Path.of("/run/secrets", name));
    }
}
