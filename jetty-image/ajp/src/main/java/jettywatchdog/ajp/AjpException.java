package jettywatchdog.ajp;

import java.io.IOException;

/** The peer broke the protocol, so nothing more on its connection can be trusted. */
final class AjpException extends IOException {
    private static final long serialVersionUID = 1;

    AjpException(String message) {
        super(message);
    }
}
