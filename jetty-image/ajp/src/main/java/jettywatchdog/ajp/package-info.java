/**
 * An AJP13 connector for Jetty 12.1. {@link jettywatchdog.ajp.AjpConnectionFactory} is its only
 * public class.
 *
 * <p>{@code AjpParser} and {@code AjpGenerator} are the codec and do no I/O. {@code AjpConnection}
 * follows the conversation on one socket, and {@code AjpStream} is one request as Jetty sees it.
 */
package jettywatchdog.ajp;
