package com.alibaba.nacos.lab;

import com.alibaba.nacos.api.annotation.NacosApi;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.exception.api.NacosApiException;
import com.alibaba.nacos.api.exception.runtime.NacosRuntimeException;
import com.alibaba.nacos.api.model.v2.ErrorCode;
import com.alibaba.nacos.api.model.v2.Result;
import com.alibaba.nacos.common.utils.ExceptionUtil;
import com.alibaba.nacos.plugin.auth.exception.AccessException;
import org.springframework.core.annotation.Order;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.MissingServletRequestParameterException;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.bind.annotation.ExceptionHandler;

/** The statuses and bodies that the console module gives to exceptions. */
public class Errors {
  private static int status(Exception error) {
    if (error instanceof AccessException) return 403;
    if (error instanceof IllegalArgumentException) return 400;
    if (error instanceof NacosRuntimeException runtime) return runtime.getErrCode();
    return 500;
  }

  @ControllerAdvice
  public static class V1 {
    @ExceptionHandler
    public ResponseEntity<String> answer(Exception error) {
      String text =
          error instanceof AccessException denied ? denied.getErrMsg() : ExceptionUtil.getAllExceptionMsg(error);
      return ResponseEntity.status(status(error)).body(text);
    }
  }

  @Order(-1)
  @ControllerAdvice(annotations = NacosApi.class)
  public static class V2 {
    @ExceptionHandler
    public ResponseEntity<Result<String>> answer(Exception error) {
      if (error instanceof NacosApiException api) {
        return ResponseEntity.status(api.getErrCode())
            .body(new Result<>(api.getDetailErrCode(), api.getErrAbstract(), api.getErrMsg()));
      }
      if (error instanceof AccessException denied) return failure(403, ErrorCode.ACCESS_DENIED, denied.getErrMsg());
      if (error instanceof NacosException nacos) {
        return failure(nacos.getErrCode(), ErrorCode.SERVER_ERROR, nacos.getErrMsg());
      }
      if (error instanceof MissingServletRequestParameterException) {
        return failure(400, ErrorCode.PARAMETER_MISSING, error.getMessage());
      }
      ErrorCode code = status(error) == 400 ? ErrorCode.PARAMETER_VALIDATE_ERROR : ErrorCode.SERVER_ERROR;
      return failure(status(error), code, error.getMessage());
    }

    private static ResponseEntity<Result<String>> failure(int status, ErrorCode code, String text) {
      return ResponseEntity.status(status).body(Result.failure(code, text));
    }
  }
}
