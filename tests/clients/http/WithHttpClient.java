import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

public class WithHttpClient {
  public static void main(String[] arguments) throws Exception {
    var body = BodyPublishers.ofString(arguments[2]);
    var request = HttpRequest.newBuilder(URI.create(arguments[1])).method(arguments[0], body);
    var reply = HttpClient.newHttpClient().send(request.build(), BodyHandlers.ofString());
    System.out.println(reply.body() + " " + reply.statusCode());
  }
}
