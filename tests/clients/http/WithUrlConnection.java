import java.net.HttpURLConnection;
import java.net.URI;

public class WithUrlConnection {
  public static void main(String[] arguments) throws Exception {
    var link = (HttpURLConnection) URI.create(arguments[1]).toURL().openConnection();
    link.setRequestMethod(arguments[0]);
    if (!arguments[2].isEmpty()) {
      link.setDoOutput(true);
      link.getOutputStream().write(arguments[2].getBytes());
    }
    int status = link.getResponseCode();
    var body = status < 400 ? link.getInputStream() : link.getErrorStream();
    System.out.println(new String(body.readAllBytes()) + " " + status);
  }
}
