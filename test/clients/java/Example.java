import java.util.List;
import org.openapitools.client.ApiClient;
import org.openapitools.client.ApiException;
import org.openapitools.client.api.ApplicationsApi;
import org.openapitools.client.api.MastersApi;
import org.openapitools.client.model.*;

/** Submits an application, and as its master runs one command in two containers. */
public class Example {
  public static void main(String[] args) throws ApiException {
    Submitted app = new ApplicationsApi(client(System.getenv("BOBBIN_TOKEN"))).submitApp(new Submission().name("java"), null);
    MastersApi master = new MastersApi(client(app.getMasterToken()));
    master.registerMaster(new MasterRegistration());

    Ask ask = new Ask().id("workers").count(2)
        .resources(new Resources().memoryMiB(256L).vcores(1.0))
        .launch(new Launch().command(List.of("echo", "hello from Java")));
    long ack = 0;
    int left = 2;
    boolean failed = false;
    while (left > 0) {
      AllocateReply reply = master.allocate(new AllocateRequest().ack(ack).waitMs(10_000L).asks(List.of(ask)));
      for (Completion completion : reply.getCompleted()) {
        if (completion.getAskAgain()) {
          ask.count(ask.getCount() + 1);
        } else {
          left--;
          failed |= completion.getReason() != Reason.SUCCEEDED;
        }
      }
      ack = reply.getCursor();
    }
    master.finishMaster(new Finish().finalStatus(failed ? Finish.FinalStatusEnum.FAILED : Finish.FinalStatusEnum.SUCCEEDED));
  }

  static ApiClient client(String token) {
    ApiClient client = new ApiClient().setRequestInterceptor(request -> request.header("Authorization", "Bearer " + token));
    client.updateBaseUri(System.getenv("BOBBIN_URL"));
    return client;
  }
}
